import { setImmediate as nextTurn } from 'node:timers/promises';

const TURN_MS = 4;

let last = Promise.resolve();
let turnEndsAt: number | null = null;

/**
 * Resolves in a turn of the event loop that no other caller gets. Costly work on outside input waits for one, so that
 * however much of it arrives at once, timers and the exits of children are seen between any two pieces.
 */
export function ownTurn(): Promise<void> {
  return (last = last.then(() => nextTurn()));
}

/** Does a long run of synchronous work in slices, so that a respawn never waits for all of it. */
export async function eachInTurns<T>(items: Iterable<T>, visit: (item: T) => void): Promise<void> {
  for (const item of items) {
    while (!turnHasRoom()) await nextTurn();
    visit(item);
  }
}

/** One allowance for all callers, or a hundred targets that fail together would each take their own. */
function turnHasRoom(): boolean {
  if (turnEndsAt === null) {
    turnEndsAt = performance.now() + TURN_MS;
    setImmediate(() => (turnEndsAt = null));
    return true;
  }
  return performance.now() < turnEndsAt;
}
