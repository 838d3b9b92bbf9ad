import { codeOf, ifPossible } from '../text/errors.js';

/** Whether some process has this pid, be it another user's. */
export function pidExists(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === 'EPERM';
  }
}

/** Signals the process group that `pid` leads. A child that could not be spawned has no pid. */
export function signalGroup(pid: number | undefined, name: NodeJS.Signals): void {
  // Nothing may be left of it.
  if (pid !== undefined) ifPossible(() => process.kill(-pid, name));
}
