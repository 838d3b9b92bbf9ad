import type { Target } from '../../contracts/settings.js';
import type { DiagnosisClass, Verdict } from '../../contracts/words.js';
import type { Assessment, DetectorContext, TargetQueries } from '../../daemon/detector.js';
import { messageOf } from '../../text/errors.js';
import { FailureStreak } from './failure-streak.js';
import { PROOF_REQUESTS } from './route.js';

/** Time for the other routes to show whether they fail too, and for a blip to pass. */
export const SETTLE_MS = 2000;
export const REPEAT_MS = 60_000;
const LATEST_REQUESTS = 20;

export interface OutageRecord {
  /** What it was reported as; empty if there is none. */
  readonly classes: readonly DiagnosisClass[];
  readonly routes: readonly string[];
}

export type OutageContext = DetectorContext & Pick<TargetQueries, 'classify'>;

/** Finds a target that fails everywhere, and is the witness for it. */
export class OutageTracker {
  private streak: FailureStreak | null = null;
  private readonly classes: Set<DiagnosisClass>;
  private routes: ReadonlySet<string>;
  /** Kept only while an outage is open. */
  private latest: { readonly key: string; readonly served: boolean }[] = [];
  private reportedAt = -Infinity;
  private classifying = false;
  private lastServedAt = -Infinity;
  private lastFailedAt = -Infinity;
  private servedAlongside = 0;

  constructor(
    public target: Target,
    saved: OutageRecord | undefined,
    private readonly context: OutageContext,
    /** Failures so far belong to an outage that is over, and to no route. */
    private readonly clearFailures: () => void,
  ) {
    this.classes = new Set(saved?.classes);
    this.routes = new Set(saved?.routes);
  }

  get record(): OutageRecord {
    return { classes: [...this.classes], routes: [...this.routes] };
  }

  /** While this holds, no route is reported by itself. */
  get isSuspected(): boolean {
    return this.classes.size > 0 || this.streak?.dueSince != null;
  }

  served(key: string, at: number, count: number): void {
    // The proxy's lines of one instant are sums, in no order: its successes may have come after its failures.
    if (count > 1) this.servedAlongside = (at === this.lastServedAt ? this.servedAlongside : 0) + count;
    else this.servedAlongside = 0;
    if (at > this.lastServedAt) this.lastServedAt = at;
    if (this.classes.size > 0) this.remember(key, true, count);
    const { streak } = this;
    if (!streak) return;
    streak.served(count);
    if (streak.isUnbroken) return;
    this.streak = null;
    if (streak.routes.has(key) && streak.isWide(this.target.errors.count)) this.clearFailures();
  }

  failed(key: string, at: number, count: number, status: number): void {
    if (at > this.lastFailedAt) this.lastFailedAt = at;
    if (this.classes.size > 0) this.remember(key, false, count);
    const { streak } = this;
    const { windowMs } = this.target.errors;
    // Failures too sparse to make an outage within one window do not add up to one over several.
    const goesOn = streak?.isUnbroken && at - (streak.dueSince === null ? streak.from : streak.lastAt) <= windowMs;
    const current = goesOn ? streak : new FailureStreak(at, at === this.lastServedAt ? this.servedAlongside : 0);
    current.failed(key, at, count, status);
    this.streak = current;
  }

  reset(): void {
    [this.streak, this.latest] = [null, []];
    this.reportedAt = this.lastServedAt = this.lastFailedAt = -Infinity;
  }

  async judge(now: number): Promise<void> {
    if (this.classes.size > 0 && this.hasRecovered()) this.clear();
    const { streak } = this;
    if (!streak) return;
    streak.dueSince = this.isOutage(streak, now) ? (streak.dueSince ?? now) : null;
    if (streak.dueSince === null || now - streak.dueSince < SETTLE_MS || this.classifying) return;
    if (now - this.reportedAt < REPEAT_MS || streak.lastAt <= this.reportedAt) return;

    this.classifying = true;
    const assessment = await this.context.classify(this.target.name).catch((error: unknown): Assessment => ({
      class: 'ambiguous',
      facts: [`the cause could not be looked into: ${messageOf(error)}`],
    }));
    this.classifying = false;
    if (this.streak === streak && this.context.isObservable(this.target.name)) this.fire(streak, assessment);
  }

  verdict(since: number): Verdict {
    const failing = this.lastFailedAt > since;
    if (this.classes.size === 0) {
      if (this.streak?.dueSince != null) return failing ? 'unhealthy' : 'unknown';
      return this.lastServedAt > since ? 'healthy' : 'unknown';
    }
    if (this.hasRecovered()) return this.lastServedAt > since ? 'healthy' : 'unknown';
    const mostlyFailed = this.latest.filter(({ served }) => !served).length * 2 > this.latest.length;
    return failing && (mostlyFailed || this.latest.at(-1)?.served === false) ? 'unhealthy' : 'unknown';
  }

  /** An outage that is open goes on for as long as nothing succeeds, however few routes are asked for. */
  private isOutage(streak: FailureStreak, now: number): boolean {
    const { errors, maxAgeMs } = this.target;
    if (!streak.isUnbroken || now - streak.lastAt > Math.min(errors.windowMs, maxAgeMs)) return false;
    return this.classes.size > 0 ? streak.failures >= errors.count : streak.isWide(errors.count);
  }

  /** One route that never failed, such as a health check, proves nothing about those that did. */
  private hasRecovered(): boolean {
    const served = this.latest.filter((request) => request.served).map(({ key }) => key);
    const run = this.latest.length - 1 - this.latest.findLastIndex((request) => !request.served);
    if (run < PROOF_REQUESTS && served.length * 2 < LATEST_REQUESTS) return false;
    return served.some((key) => this.routes.has(key)) || new Set(served).size > 1;
  }

  private remember(key: string, served: boolean, count: number): void {
    for (let left = Math.min(count, PROOF_REQUESTS); left > 0; left--) {
      if (this.latest.push({ key, served }) > LATEST_REQUESTS) this.latest.shift();
    }
  }

  private fire(streak: FailureStreak, { class: cause, facts }: Assessment): void {
    if (this.classes.size === 0) {
      this.routes = new Set(streak.routes.keys());
      this.latest = [...this.routes].slice(0, PROOF_REQUESTS).map((key) => ({ key, served: false }));
    }
    this.classes.add(cause);
    this.reportedAt = this.context.now();
    this.say(cause, 'firing', `it fails everywhere: ${streak.summary}`, [...facts, ...streak.facts]);
  }

  private clear(): void {
    const classes = [...this.classes];
    this.classes.clear();
    [this.streak, this.latest, this.routes, this.reportedAt] = [null, [], new Set(), -Infinity];
    this.clearFailures();
    for (const cause of classes) this.say(cause, 'cleared', 'it serves requests again', []);
  }

  private say(cause: DiagnosisClass, status: 'firing' | 'cleared', summary: string, lines: string[]): void {
    this.context.report({ target: this.target.name, class: cause, key: '', title: null, status, summary, lines });
  }
}
