import { Refused } from '../../text/errors.js';
import { childEnvironment } from '../environment.js';
import { SerialQueue } from '../serial-queue.js';
import { inWorker, type Call, type Tasks } from './process.js';

const WAITING_MAX = 32;

/** For work that waits on a remote. */
export const SLOW_WORK_MS = 10 * 60_000;

/** Runs tasks one after another, each in a process of its own. */
export class WorkerQueue<Served extends Tasks> {
  private readonly queue = new SerialQueue();
  private waiting = 0;

  constructor(
    private readonly main: URL,
    private readonly limitMs: number,
    private readonly closing: AbortSignal,
  ) {}

  readonly run: Call<Served> = (job, input) => {
    if (this.waiting >= WAITING_MAX) return Promise.reject(new Refused('busy', 'too much repair work is waiting'));
    this.waiting++;
    // Git needs the operator's own ssh agent, proxy and credential helper.
    const setup = { main: this.main, env: childEnvironment(), limitMs: this.limitMs };
    return this.queue
      .take(() => inWorker(setup, this.closing, (call: Call<Served>) => call(job, input)))
      .finally(() => this.waiting--);
  };
}
