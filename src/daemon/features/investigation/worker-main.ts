// The short-lived process behind worker.ts. It ends when the daemon lets go of it, or dies.
import { messageOf } from '../../../text/errors.js';
import { TASKS } from './tasks.js';
import type { Order, Result } from './worker.js';

const ending = new AbortController();

async function carryOut({ task, input }: Order): Promise<Result> {
  try {
    return { output: await TASKS[task](input as never, ending.signal) };
  } catch (error) {
    return { error: messageOf(error) };
  }
}

process.on('message', (order: Order) => void carryOut(order).then((result) => process.send?.(result, () => undefined)));
process.once('disconnect', () => {
  // This kills the commands that are still running.
  ending.abort();
  process.exit();
});
