import type { Observation, Watcher } from '../../contracts/actuator.js';
import type { Target } from '../../contracts/settings.js';
import { pause } from '../../sys/pause.js';

/** A hundred commands at once would make each other look as if they hung. */
const STAGGER_MS = 20;

/** Runs `status` for the targets that ask for it. The interval counts from the end of a run, so none overlap. */
export class StatusWatch {
  #stop = new AbortController();
  /** The latest look at each target. An action that begins meanwhile makes it worthless. */
  readonly #looks = new Map<string, { spoilt: boolean }>();
  readonly #acting = new Set<string>();

  constructor(private readonly observe: (target: Target, signal: AbortSignal) => Promise<Observation>) {}

  replace(targets: readonly Target[], watcher: Watcher): void {
    this.close();
    this.#stop = new AbortController();
    const { signal } = this.#stop;
    let delayMs = 0;
    for (const target of targets) {
      const everyMs = target.exec?.commands.status && target.exec.everyMs;
      if (!everyMs) continue;
      void this.#follow(target, delayMs % everyMs, everyMs, watcher, signal);
      delayMs += STAGGER_MS;
    }
  }

  /** In the middle of a restart a target is dead for a moment, and that must not be reported afterwards as news. */
  async during<T>(name: string, action: () => Promise<T>): Promise<T> {
    const look = this.#looks.get(name);
    if (look) look.spoilt = true;
    this.#acting.add(name);
    try {
      return await action();
    } finally {
      this.#acting.delete(name);
    }
  }

  close(): void {
    this.#stop.abort();
    this.#looks.clear();
  }

  async #follow(target: Target, firstMs: number, everyMs: number, watcher: Watcher, stop: AbortSignal): Promise<void> {
    const { name } = target;
    for (let waitMs = firstMs; await pause(waitMs, stop); waitMs = everyMs) {
      if (this.#acting.has(name)) continue;
      const look = { spoilt: false };
      this.#looks.set(name, look);
      const observation = await this.observe(target, stop);
      if (stop.aborted || look.spoilt) continue;
      if (observation.state === 'unknown') watcher.unavailable(name, observation.detail ?? 'its state is unknown');
      else watcher.observed(name, observation);
    }
  }
}
