const EPOCH_MS = Date.UTC(2026, 0, 1);

/** Simulated time, and all that is due in it. A task with an `owner` dies with that daemon, and sleeps with it. */
export class Clock {
  now = 0;
  wallOffsetMs = EPOCH_MS;
  /** Latest first, so that the next one is popped. */
  #tasks = [];

  get wallMs() {
    return this.now + this.wallOffsetMs;
  }

  after(ms, work, owner = null) {
    return this.#insert({ at: this.now + Math.max(0, ms), work, owner, cancelled: false });
  }

  /** Moves on to the next task that is due by `end`, and gives its work. */
  next(end) {
    while (this.#tasks.at(-1)?.at <= end) {
      const task = this.#tasks.pop();
      if (task.cancelled || task.owner?.dead) continue;
      if (task.owner?.asleepUntil > task.at) {
        this.#insert(Object.assign(task, { at: task.owner.asleepUntil }));
        continue;
      }
      this.now = task.at;
      return task.work;
    }
    this.now = end;
    return null;
  }

  #insert(task) {
    this.#tasks.splice(this.#tasks.findLastIndex(({ at }) => at > task.at) + 1, 0, task);
    return task;
  }

  /** Puts the product's timers and wall clock on this one, until the function that it gives back is called. */
  install(owner) {
    const { setTimeout, setImmediate, clearTimeout } = globalThis;
    const { now } = Date;
    globalThis.setImmediate = (work) => this.after(0, work, owner());
    globalThis.setTimeout = (work, ms) => {
      const task = this.after(Math.max(1, ms), work, owner());
      return Object.assign(task, { unref: () => task });
    };
    globalThis.clearTimeout = (task) => task && (task.cancelled = true);
    Date.now = () => this.wallMs;
    return () => {
      Object.assign(globalThis, { setTimeout, setImmediate, clearTimeout });
      Date.now = now;
    };
  }
}
