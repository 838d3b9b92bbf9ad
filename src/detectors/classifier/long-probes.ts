import type { Probe } from '../../contracts/settings.js';
import type { RunProbe } from '../../daemon/detector.js';
import type { Signals } from './signals.js';
import { seriesGapMs } from './thresholds.js';

const TIMEOUT_FACTOR = 10;
const EXTRA_MAX_MS = 30_000;

type Outcome = NonNullable<Signals['longProbe']>;

/** Tells a starved target from a hung one by waiting longer: only the first answers in the end. */
export class LongProbes {
  readonly #failed = new Map<string, { readonly outcome: Outcome; readonly expiry: NodeJS.Timeout }>();

  constructor(private readonly runProbe: RunProbe) {}

  /** A failure stands while the target's probes go on timing out, so that its restart is put off only once. */
  async run(target: string, probe: Probe, signal: AbortSignal): Promise<Outcome> {
    const earlier = this.#failed.get(target);
    if (earlier) {
      earlier.expiry.refresh();
      return earlier.outcome;
    }
    const timeoutMs = Math.min(probe.timeoutMs * TIMEOUT_FACTOR, probe.timeoutMs + EXTRA_MAX_MS);
    const { ok, tookMs } = await this.runProbe({ ...probe, timeoutMs }, signal);
    const outcome = { answered: ok, tookMs };
    if (!ok) {
      const expiry = setTimeout(() => this.#failed.delete(target), seriesGapMs(probe)).unref();
      this.#failed.set(target, { outcome, expiry });
    }
    return outcome;
  }
}
