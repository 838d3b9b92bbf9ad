import { setImmediate as nextTurn } from 'node:timers/promises';

let last = Promise.resolve();

/**
 * Resolves in a turn of the event loop that no other caller gets. Costly work on outside input waits for one, so that
 * however much of it arrives at once, timers and the exits of children are seen between any two pieces.
 */
export function ownTurn(): Promise<void> {
  return (last = last.then(() => nextTurn()));
}
