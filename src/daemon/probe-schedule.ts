import { isDeepStrictEqual } from 'node:util';
import type { Probe, Target } from '../contracts/settings.js';

const FIRST_STARTUP_INTERVAL_MS = 25;
const LAST_STARTUP_INTERVAL_MS = 500;

export interface Prober {
  /** Probes once if the target can be observed. Resolves true while it is still waiting for its first pass. */
  probe(name: string, probe: Probe): Promise<boolean>;
}

interface Entry {
  readonly probe: Probe;
  timer?: NodeJS.Timeout;
}

/** Runs each probe at its interval, never two at once, and more often while a target is starting. */
export class ProbeSchedule {
  private readonly entries = new Map<string, Entry>();

  constructor(private readonly prober: Prober) {}

  configure(targets: ReadonlyMap<string, Target>): void {
    for (const [name, entry] of this.entries) {
      if (isDeepStrictEqual(entry.probe, targets.get(name)?.probe)) continue;
      clearTimeout(entry.timer);
      this.entries.delete(name);
    }
    for (const { name, probe } of targets.values()) if (probe && !this.entries.has(name)) this.begin(name, probe);
  }

  /** There is a new instance, and whatever depends on it is waiting for its first pass. */
  restart(name: string): void {
    const entry = this.entries.get(name);
    if (!entry) return;
    clearTimeout(entry.timer);
    this.begin(name, entry.probe);
  }

  private begin(name: string, probe: Probe): void {
    const entry: Entry = { probe };
    this.entries.set(name, entry);
    const after = (waitMs: number): void => {
      entry.timer = setTimeout(() => {
        const beganMs = performance.now();
        void this.prober.probe(name, probe).then((starting) => {
          if (this.entries.get(name) !== entry) return;
          // Counted from its start, or each probe that times out would put off the next, and a hang be noticed late.
          const restMs = Math.max(FIRST_STARTUP_INTERVAL_MS, Math.round(probe.everyMs - (performance.now() - beganMs)));
          after(starting ? Math.min(waitMs * 1.5, LAST_STARTUP_INTERVAL_MS, probe.everyMs) : restMs);
        });
      }, waitMs);
    };
    after(FIRST_STARTUP_INTERVAL_MS);
  }
}
