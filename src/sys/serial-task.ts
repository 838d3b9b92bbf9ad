/** Runs a task that never rejects, one run at a time. All who ask before a run starts share that run. */
export class SerialTask<Result> {
  readonly #task: () => Promise<Result>;
  #waiting: Promise<Result> | null = null;
  #latest: Promise<unknown> = Promise.resolve();

  constructor(task: () => Promise<Result>) {
    this.#task = task;
  }

  /** The result of a run that starts after this call. */
  run(): Promise<Result> {
    this.#waiting ??= this.#latest.then(() => {
      this.#waiting = null;
      return this.#task();
    });
    this.#latest = this.#waiting;
    return this.#waiting;
  }

  /** Resolves when the runs asked for so far have ended. */
  async idle(): Promise<void> {
    await this.#latest;
  }
}
