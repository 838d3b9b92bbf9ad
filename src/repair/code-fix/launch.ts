import { fork } from 'node:child_process';
import { lstat } from 'node:fs/promises';
import { messageOf } from '../../text/errors.js';
import type { Job, Outcome, Progress } from './job.js';
import { endStrays, removeTree } from './leftovers.js';

/** Runs main.ts on a job, with nothing of the daemon's environment but what git needs. It never rejects, and `clearUp` follows it. */
export async function launch(
  job: Job,
  onProgress: (progress: Progress) => void,
  signal: AbortSignal,
): Promise<Outcome> {
  const failed = (why: string): Outcome => ({ kind: 'refused', reason: 'preparation-failed', why });
  const child = fork(new URL('main.js', import.meta.url), {
    env: { PATH: process.env.PATH, HOME: process.env.HOME },
    execArgv: [],
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    // A signal to the daemon's group must leave it alive to end what it started.
    detached: true,
  });
  const callOff = (): void => void child.kill('SIGTERM');
  signal.addEventListener('abort', callOff);
  const outcome = await new Promise<Outcome>((resolve) => {
    let last: Outcome | undefined;
    child.on('message', (message: Progress | Outcome) => {
      if (message.kind === 'prepared' || message.kind === 'refused') last = message;
      else onProgress(message);
    });
    child.on('error', (error) => resolve(failed(messageOf(error))));
    child.on('close', (code, killer) => resolve(last ?? failed(`its process ended with ${killer ?? String(code)}`)));
    if (signal.aborted) callOff();
    else if (child.connected) child.send(job);
  });
  signal.removeEventListener('abort', callOff);
  return outcome;
}

/** For a run whose own process was killed before it could. One that did has removed its folder, last of all. */
export async function clearUp(scratch: string): Promise<void> {
  if (!(await lstat(scratch).catch(() => null))) return;
  await endStrays(scratch, null);
  await removeTree(scratch).catch(() => undefined);
}
