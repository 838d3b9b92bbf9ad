import { childEnvironment } from '../../os/environment.js';
import { Refused } from '../refused.js';
import type { JOBS } from '../transforms/jobs.js';
import { Turns } from '../turns.js';
import { inWorker, type Call } from './process.js';

const MAIN = new URL('lane-main.js', import.meta.url);
const WAITING_MAX = 32;

/** For work that waits on a remote. */
export const SLOW_WORK_MS = 10 * 60_000;

/** Runs the jobs of transforms and deliveries one after another, each in a process of its own. */
export class Lane {
  private readonly turns = new Turns();
  private waiting = 0;

  constructor(
    private readonly limitMs: number,
    private readonly closing: AbortSignal,
  ) {}

  readonly run: Call<typeof JOBS> = (job, input) => {
    if (this.waiting >= WAITING_MAX) return Promise.reject(new Refused('busy', 'too much repair work is waiting'));
    this.waiting++;
    // Git needs the operator's own ssh agent, proxy and credential helper.
    const setup = { main: MAIN, env: childEnvironment(), limitMs: this.limitMs };
    return this.turns
      .take(() => inWorker(setup, this.closing, (call: Call<typeof JOBS>) => call(job, input)))
      .finally(() => this.waiting--);
  };
}
