import type { ClockReading } from './format.js';

export interface Machine {
  bootId(): string;
  uptimeMs(): number;
}

/** Uptime plus an offset that carries the time over from earlier boots. */
export class StoreClock {
  readonly #bootId: string;
  #offsetMs: number;
  #latestMs: number;

  constructor(
    private readonly machine: Machine,
    last: ClockReading | undefined,
  ) {
    this.#bootId = machine.bootId();
    this.#latestMs = last?.nowMs ?? 0;
    // How long the machine was off cannot be known, so it counts as nothing and refills no budget.
    this.#offsetMs = last?.bootId === this.#bootId ? last.offsetMs : this.#latestMs;
  }

  now(): number {
    const uptimeMs = this.machine.uptimeMs();
    // Another time namespace shows the same boot with less uptime. Moving the offset keeps the clock running.
    this.#offsetMs = Math.max(this.#offsetMs, this.#latestMs - uptimeMs);
    this.#latestMs = this.#offsetMs + uptimeMs;
    return this.#latestMs;
  }

  read(): ClockReading {
    const nowMs = this.now();
    return { bootId: this.#bootId, offsetMs: this.#offsetMs, nowMs };
  }
}
