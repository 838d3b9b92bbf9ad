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

/** Programs that rotate logs send these. Left to Node.js, the first opens a debugger and the second is fatal. */
export function onReopenSignal(listener: () => void = () => undefined): void {
  process.on('SIGUSR1', listener).on('SIGUSR2', listener);
}
