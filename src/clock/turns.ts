/** Runs one piece of work at a time for each key, in the order given. A failure holds up none that follow. */
export class Turns {
  readonly #last = new Map<string, Promise<unknown>>();

  /** The keys whose work is waiting or under way. */
  busy(): Iterable<string> {
    return this.#last.keys();
  }

  take<T>(key: string, work: () => Promise<T>): Promise<T> {
    const turn = (this.#last.get(key) ?? Promise.resolve()).then(work, work).finally(() => {
      if (this.#last.get(key) === turn) this.#last.delete(key);
    });
    this.#last.set(key, turn);
    return turn;
  }
}
