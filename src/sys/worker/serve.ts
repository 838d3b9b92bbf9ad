import { messageOf, Refused } from '../../text/errors.js';
import { onReopenSignal } from '../signals.js';
import type { Order, Reply, Tasks, WorkerSetup } from './process.js';

/** Time for git and other commands to be ended, and for a clone to be removed. */
const WIND_DOWN_MS = 1000;

/** The worker's side of process.ts. It ends when the daemon lets go of it, or dies. */
export function serve(tasks: Tasks, { clearsUp }: Pick<WorkerSetup, 'clearsUp'> = {}): void {
  onReopenSignal();
  const stop = new AbortController();
  const perform = async ({ task, input }: Order): Promise<Reply> => {
    try {
      return { output: await tasks[task]?.(input as never, stop.signal) };
    } catch (error) {
      return { reason: error instanceof Refused ? error.reason : 'work-failed', message: messageOf(error) };
    }
  };
  process.on('message', (order: Order) => {
    // An order may have waited here while its daemon died, and the next daemon may begin the same work at once.
    if (process.connected) void perform(order).then((reply) => process.send?.(reply, () => undefined));
  });
  process.once('disconnect', () => {
    stop.abort();
    if (!clearsUp) setTimeout(() => process.exit(1), WIND_DOWN_MS).unref();
  });
}

/** Tells the daemon how far the running task has come. */
export function report(progress: unknown): void {
  process.send?.({ progress }, () => undefined);
}
