/** Runs one piece of work at a time in the order given, or one for each key. A failure holds up none that follow. */
export class SerialQueue {
  readonly #last = new Map<string, Promise<unknown>>();

  /** The keys whose work is waiting or under way. */
  busy(): Iterable<string> {
    return this.#last.keys();
  }

  take<T>(work: () => Promise<T>): Promise<T> {
    return this.takeFor('', work);
  }

  takeFor<T>(key: string, work: () => Promise<T>): Promise<T> {
    const turn = (this.#last.get(key) ?? Promise.resolve()).then(work, work).finally(() => {
      if (this.#last.get(key) === turn) this.#last.delete(key);
    });
    this.#last.set(key, turn);
    return turn;
  }
}

/** Gives a function that runs at most `count` pieces of work at once, as for work that holds a descriptor. */
export function atMostAtOnce(count: number): <T>(work: () => Promise<T>) => Promise<T> {
  const queue = new SerialQueue();
  let turn = 0;
  return (work) => queue.takeFor(String(turn++ % count), work);
}
