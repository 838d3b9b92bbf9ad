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
