import type { Target } from '../../contracts/settings.js';
import type { Verdict } from '../../contracts/words.js';
import type { DetectorContext } from '../../daemon/detector.js';
import { formatDuration } from '../../text/duration.js';
import { REPEAT_MS, SETTLE_MS } from './outage.js';
import { outcomeOf, type Route } from './route.js';
import { RouteTable } from './table.js';

/** Routes with an incident of their own, open or still watched. All others share one. */
const REPORTED_MAX = 20;
export const OTHER_ROUTES = 'other routes';
const OTHERS_SHOWN = 10;
/** An open route that nobody asks for gives up its place after this long. */
const ABANDONED_MS = 24 * 3_600_000;

/** Turns the failures of single routes into findings, and is the witness for them. */
export class RouteFindings {
  readonly table: RouteTable;
  private readonly reported = new Map<string, { open: boolean; at: number }>();
  /** Routes with failures enough to be looked at, so that the others cost nothing. */
  private readonly suspects = new Set<Route>();
  private othersReportedAt: number | null = null;
  private lastServedAt = -Infinity;

  constructor(
    public target: Target,
    open: readonly string[],
    private readonly context: DetectorContext,
  ) {
    this.table = new RouteTable(
      target.errors.maxRoutes,
      (route) => this.reported.get(route.key)?.open === true,
      (route) => this.suspects.delete(route),
    );
    for (const key of open) {
      if (key === OTHER_ROUTES) this.othersReportedAt = context.now();
      else if (this.table.track(key)) this.reported.set(key, { open: true, at: context.now() });
    }
  }

  get open(): string[] {
    const keys = [...this.reported].flatMap(([key, { open }]) => (open ? [key] : []));
    return this.othersReportedAt === null ? keys : [...keys, OTHER_ROUTES];
  }

  /** Some route is about to be reported, if it turns out to be alone. */
  isPending(now: number): boolean {
    return [...this.suspects].some(({ dueSince }) => dueSince !== null && now - dueSince < SETTLE_MS);
  }

  served(route: Route, at: number, count: number): void {
    route.served(at, count, this.target.errors.windowMs);
    this.lastServedAt = at;
  }

  failed(route: Route, at: number, count: number, status: number): void {
    route.failed(at, count, status, this.target.errors.windowMs);
    if (route.failures >= this.target.errors.count) this.suspects.add(route);
  }

  clearFailures(): void {
    for (const route of this.table.routes.values()) if (route.failures > 0) route.clearFailures();
    this.suspects.clear();
  }

  reset(): void {
    for (const route of this.table.routes.values()) route.reset();
    this.suspects.clear();
    this.lastServedAt = -Infinity;
  }

  judge(now: number, inOutage: boolean): void {
    this.clearRecovered(now);
    if (inOutage) return;
    const others: Route[] = [];
    for (const route of this.suspects) {
      if (!route.isFailing(now, this.target.errors)) {
        route.dueSince = null;
        this.suspects.delete(route);
        continue;
      }
      route.dueSince ??= now;
      const known = this.reported.get(route.key);
      if (known) {
        if (!known.open || (now - known.at >= REPEAT_MS && route.lastFailedAt > known.at)) this.fire(route, now);
      } else if (now - route.dueSince >= SETTLE_MS) {
        if (this.reported.size < REPORTED_MAX) this.fire(route, now);
        else if (route.isWell(now, this.target.errors)) route.clearFailures();
        else others.push(route);
      }
    }
    this.judgeOthers(others, now);
  }

  verdict(key: string, since: number): Verdict {
    if (key === OTHER_ROUTES) {
      if (this.othersReportedAt === null) return this.lastServedAt > since ? 'healthy' : 'unknown';
      return [...this.suspects].some((route) => route.lastFailedAt > since) ? 'unhealthy' : 'unknown';
    }
    const route = this.table.routes.get(key);
    if (!route) return 'unknown';
    const { errors } = this.target;
    const now = this.context.now();
    if (route.isWell(now, errors)) return route.lastServedAt > since ? 'healthy' : 'unknown';
    return route.failures > 0 && route.lastFailedAt > since ? 'unhealthy' : 'unknown';
  }

  private clearRecovered(now: number): void {
    for (const [key, { open, at }] of this.reported) {
      const route = this.table.routes.get(key);
      if (open && route?.isWell(now, this.target.errors)) {
        route.recovered();
        this.reported.set(key, { open: false, at: now });
        this.say(key, null, 'cleared', `${key} has served ${route.run} requests in a row`, []);
      } else if (now - at > (open ? ABANDONED_MS : this.target.verify.watchMs)) {
        this.reported.delete(key);
      }
    }
  }

  private fire(route: Route, now: number): void {
    this.reported.set(route.key, { open: true, at: now });
    const { windowMs } = this.target.errors;
    const { requests, failures } = route.counts(now, windowMs);
    const summary = `${failures} of ${requests} requests for ${route.key} failed within ${formatDuration(windowMs)}`;
    const elsewhere = [...this.table.routes.values()].some(
      (other) => other !== route && now - other.lastServedAt <= windowMs,
    );
    const context = elsewhere
      ? 'other routes were served in that time, so a restart is unlikely to help'
      : 'no other route was served in that time, so the fault may be in this route or in the whole target';
    this.say(route.key, titleOf(route), 'firing', summary, [context]);
  }

  private judgeOthers(others: readonly Route[], now: number): void {
    const reportedAt = this.othersReportedAt;
    if (others.length > 0) {
      const isNews = (route: Route): boolean =>
        reportedAt === null || (now - reportedAt >= REPEAT_MS && route.lastFailedAt > reportedAt);
      if (!others.some(isNews)) return;
      this.othersReportedAt = now;
      const summary = `beyond the ${REPORTED_MAX} routes with an incident of their own, ${others.length} more fail`;
      this.say(OTHER_ROUTES, 'More routes are failing', 'firing', summary, others.slice(0, OTHERS_SHOWN).map(titleOf));
    } else if (reportedAt !== null && this.lastServedAt > reportedAt && !this.isPending(now)) {
      this.othersReportedAt = null;
      this.say(OTHER_ROUTES, null, 'cleared', 'no further route is failing', []);
    }
  }

  private say(key: string, title: string | null, status: 'firing' | 'cleared', summary: string, lines: string[]): void {
    this.context.report({ target: this.target.name, class: 'ambiguous', key, title, status, summary, lines });
  }
}

function titleOf(route: Route): string {
  return `${route.key} → ${outcomeOf(route.lastStatus)}`;
}
