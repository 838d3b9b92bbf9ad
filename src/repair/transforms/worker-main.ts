import { messageOf } from '../../text/errors.js';
import { Refused } from './refusal.js';
import type { Order, Reply } from './worker.js';

/** Time for git to be ended and for its clone to be removed. */
const WIND_DOWN_MS = 1000;

const stop = new AbortController();

// The daemon has gone or has given up, and the next one may begin the same work at once.
process.once('disconnect', () => {
  stop.abort();
  setTimeout(() => process.exit(1), WIND_DOWN_MS).unref();
});

async function perform({ job, input }: Order): Promise<Reply> {
  try {
    const { JOBS } = await import('./jobs.js');
    return { output: await JOBS[job](input as never, stop.signal) };
  } catch (error) {
    return { reason: error instanceof Refused ? error.reason : 'work-failed', message: messageOf(error) };
  }
}

process.once('message', (order: Order) => {
  void perform(order).then((reply) => process.send?.(reply, () => process.exit(0)));
});
