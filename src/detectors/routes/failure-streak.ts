import { outcomeOf, PROOF_REQUESTS } from './route.js';

/** "Next to nothing" succeeds while there are this many failures to each success. */
const FAILURES_PER_SUCCESS = 20;
const ROUTES_MAX = 64;
const ROUTES_SHOWN = 5;

/** A run of failures, on any routes, during which next to nothing succeeded. */
export class FailureStreak {
  failures = 0;
  lastAt: number;
  /** Since when it has been wide enough to be an outage. */
  dueSince: number | null = null;
  readonly routes = new Map<string, { failures: number; status: number }>();
  private run = 0;

  constructor(
    readonly from: number,
    private successes: number,
  ) {
    this.lastAt = from;
  }

  get isUnbroken(): boolean {
    return this.run < PROOF_REQUESTS && this.successes * FAILURES_PER_SUCCESS <= this.failures;
  }

  failed(key: string, at: number, count: number, status: number): void {
    this.failures += count;
    this.run = 0;
    this.lastAt = Math.max(this.lastAt, at);
    const route = this.routes.get(key);
    if (route) [route.failures, route.status] = [route.failures + count, status];
    else if (this.routes.size < ROUTES_MAX) this.routes.set(key, { failures: count, status });
  }

  served(count: number): void {
    this.successes += count;
    this.run += count;
  }

  /** Two routes fail `count` times each, or more routes do so between them. One stray failure makes no second route. */
  isWide(count: number): boolean {
    if (this.routes.size < 2 || this.failures < 2 * count) return false;
    const worst = Math.max(...[...this.routes.values()].map(({ failures }) => failures));
    return this.failures - worst >= count;
  }

  get summary(): string {
    const { size } = this.routes;
    const routes = size === 1 ? 'one route' : `${size}${size === ROUTES_MAX ? ' or more' : ''} routes`;
    return `${this.failures} requests failed on ${routes}, and ${this.successes || 'none'} succeeded meanwhile`;
  }

  get facts(): string[] {
    return [...this.routes]
      .sort(([, one], [, other]) => other.failures - one.failures)
      .slice(0, ROUTES_SHOWN)
      .map(([key, { failures, status }]) => `${key} → ${outcomeOf(status)} (${failures} failed)`);
  }
}
