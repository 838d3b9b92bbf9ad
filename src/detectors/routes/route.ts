import type { ErrorSettings } from './config.js';
import { NO_ANSWER } from './formats.js';

/** The window moves in this many steps, which bounds what a route costs. */
const BUCKETS = 30;
export const PROOF_REQUESTS = 3;
/** A route that fails now and then counts as healthy after this many times its earlier run of successes. */
const PROOF_FACTOR = 10;
/** After this many relapses, the long runs between them raise the proof too. */
const RELAPSES = { tolerated: 3, longRunRequests: 20 };

interface Counts {
  requests: number;
  failures: number;
}

type Bucket = Counts & { readonly from: number };

export function outcomeOf(status: number): string {
  return status === NO_ANSWER ? 'no answer' : String(status);
}

/** How one method and template has fared within the window. */
export class Route {
  lastServedAt = -Infinity;
  lastFailedAt = -Infinity;
  lastStatus = NO_ANSWER;
  /** Requests served since the last failure. */
  run = 0;
  /** Failures since the last `clearFailures`, of which some may have left the window. */
  failures = 0;
  /** Since when it has had failures enough for a finding. */
  dueSince: number | null = null;
  private buckets: Bucket[] = [];
  private newest: Bucket | undefined;
  private longestRun = 0;
  private relapses = 0;

  constructor(readonly key: string) {}

  served(at: number, count: number, windowMs: number): void {
    this.bucket(at, windowMs).requests += count;
    this.run += count;
    if (at > this.lastServedAt) this.lastServedAt = at;
  }

  failed(at: number, count: number, status: number, windowMs: number): void {
    if (at - this.lastFailedAt > windowMs) {
      this.longestRun = this.relapses = 0;
    } else if (this.failures > 0 || (this.relapses > RELAPSES.tolerated && this.run >= RELAPSES.longRunRequests)) {
      this.longestRun = Math.max(this.longestRun, this.run);
    }
    const bucket = this.bucket(at, windowMs);
    bucket.requests += count;
    bucket.failures += count;
    this.failures += count;
    this.run = 0;
    this.lastStatus = status;
    if (at > this.lastFailedAt) this.lastFailedAt = at;
  }

  counts(now: number, windowMs: number): Counts {
    let [requests, failures] = [0, 0];
    for (const bucket of this.buckets) {
      if (now - bucket.from > windowMs) continue;
      requests += bucket.requests;
      failures += bucket.failures;
    }
    return { requests, failures };
  }

  isFailing(now: number, { count, share, windowMs }: ErrorSettings): boolean {
    if (this.failures < count) return false;
    const { requests, failures } = this.counts(now, windowMs);
    return failures >= count && failures >= share * requests;
  }

  isWell(now: number, { share, windowMs }: ErrorSettings): boolean {
    if (this.run < PROOF_REQUESTS) return false;
    if (this.run >= PROOF_FACTOR * this.longestRun) return true;
    const { requests, failures } = this.counts(now, windowMs);
    // Half the share, or a route that hovers about it would flap.
    return failures === 0 || failures < (share / 2) * requests;
  }

  /** Its failures so far count towards no further finding. */
  clearFailures(): void {
    for (const bucket of this.buckets) {
      bucket.requests -= bucket.failures;
      bucket.failures = 0;
    }
    this.failures = this.longestRun = 0;
    this.dueSince = null;
  }

  recovered(): void {
    this.clearFailures();
    this.relapses += 1;
  }

  /** The target was acted on, so nothing seen before says how it is now. */
  reset(): void {
    this.clearFailures();
    this.buckets = [];
    this.newest = undefined;
    this.run = 0;
    this.lastServedAt = this.lastFailedAt = -Infinity;
  }

  private bucket(at: number, windowMs: number): Bucket {
    const { newest } = this;
    if (newest && at - newest.from < windowMs / BUCKETS) return newest;
    this.newest = { from: at, requests: 0, failures: 0 };
    if (this.buckets.push(this.newest) > BUCKETS + 1) this.failures -= this.buckets.shift()?.failures ?? 0;
    return this.newest;
  }
}
