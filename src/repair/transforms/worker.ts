import { fork } from 'node:child_process';
import { constants, setPriority } from 'node:os';
import { fileURLToPath } from 'node:url';
import { withinAwake } from '../../clock/awake-timeout.js';
import { formatDuration } from '../../text/duration.js';
import type { JOBS } from './jobs.js';
import { Refused } from './refusal.js';

const MAIN = fileURLToPath(new URL('worker-main.js', import.meta.url));
const KILL_AFTER_MS = 2000;
const WAITING_MAX = 32;

type Jobs = typeof JOBS;

export interface Order {
  readonly job: keyof Jobs;
  readonly input: unknown;
}

export type Reply = { readonly output: unknown } | { readonly reason: string; readonly message: string };

/** Runs jobs one after another, each in a short-lived process at low priority. It rejects with `Refused`. */
export class Worker {
  private last: Promise<unknown> = Promise.resolve();
  private waiting = 0;

  constructor(
    private readonly limitMs: number,
    private readonly closing: AbortSignal,
  ) {}

  run<Job extends keyof Jobs>(job: Job, input: Parameters<Jobs[Job]>[0]): Promise<Awaited<ReturnType<Jobs[Job]>>> {
    if (this.waiting >= WAITING_MAX) return Promise.reject(new Refused('busy', 'too much repair work is waiting'));
    this.waiting++;
    const result = this.last.then(() =>
      withinAwake(this.limitMs, (signal) => this.perform({ job, input }, signal), this.closing),
    );
    this.last = result.catch(() => undefined).then(() => this.waiting--);
    return result as Promise<Awaited<ReturnType<Jobs[Job]>>>;
  }

  private perform(order: Order, signal: AbortSignal): Promise<unknown> {
    return new Promise((resolve, reject) => {
      const stopped = (): Refused =>
        this.closing.aborted
          ? new Refused('interrupted', 'the daemon stopped before the work was done')
          : new Refused('timed-out', `the work took longer than ${formatDuration(this.limitMs)}`);
      if (signal.aborted) throw stopped();
      // Raw samples and the token go over the channel, and never into arguments or files.
      const child = fork(MAIN, {
        execArgv: ['--max-old-space-size=512'],
        serialization: 'advanced',
        stdio: 'ignore',
        detached: true,
      });
      child.on('error', (error) => reject(new Refused('work-failed', error.message)));
      if (child.pid === undefined) return;
      try {
        setPriority(child.pid, constants.priority.PRIORITY_BELOW_NORMAL);
      } catch {
        // It has died already, which its exit reports.
      }
      signal.addEventListener('abort', () => {
        reject(stopped());
        if (child.connected) child.disconnect();
        // One that is lost in a computation never sees the channel close.
        setTimeout(() => child.kill('SIGKILL'), KILL_AFTER_MS).unref();
      });
      child.once('message', (reply: Reply) =>
        'output' in reply ? resolve(reply.output) : reject(new Refused(reply.reason, reply.message)),
      );
      child.once('close', (code, killedBy) => {
        // A message that came with the end of the channel is emitted a tick later.
        setImmediate(
          reject,
          new Refused('work-failed', `the process that does the work ended with ${killedBy ?? `code ${code}`}`),
        );
      });
      child.send(order);
    });
  }
}
