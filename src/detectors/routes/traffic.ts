import type { Target } from '../../contracts/settings.js';
import type { Verdict } from '../../contracts/words.js';
import type { Question } from '../../daemon/detector.js';
import { OTHER_ROUTES, RouteFindings } from './findings.js';
import { NO_ANSWER, NO_OUTCOME, type LoggedRequest } from './formats.js';
import { OutageTracker, type OutageContext, type OutageRecord } from './outage.js';
import { RateMeter } from './rate.js';

/** nginx's codes for a client that never finished its request, and for one that it hung up on. */
const UNANSWERED = { timedOut: 408, dropped: 444 };
/** Anyone can draw these from a healthy server, on any route, with a strange method or version. */
const PROVOKED = { notImplemented: 501, badVersion: 505 };

export interface TrafficRecord {
  readonly open: readonly string[];
  readonly outage: OutageRecord;
}

/** What a target's requests say of it. It knows nothing of files. */
export class Traffic {
  readonly rate = new RateMeter();
  private readonly routes: RouteFindings;
  private readonly outage: OutageTracker;
  /** Requests until then were answered by a target that has been disturbed since. */
  private disturbedAt = -Infinity;
  private oldestAt = -Infinity;
  private isBlank = true;

  constructor(
    private target: Target,
    saved: TrafficRecord | undefined,
    private readonly context: OutageContext,
  ) {
    this.routes = new RouteFindings(target, saved?.open ?? [], context);
    this.outage = new OutageTracker(target, saved?.outage, context, () => this.routes.clearFailures());
  }

  get record(): TrafficRecord {
    return { open: this.routes.open, outage: this.outage.record };
  }

  get routesTracked(): number {
    return this.routes.table.routes.size;
  }

  /** Failures have been seen that may soon be reported. */
  get isPending(): boolean {
    return this.outage.isSuspected
      ? this.outage.record.classes.length === 0
      : this.routes.isPending(this.context.now());
  }

  configure(target: Target): void {
    this.target = this.routes.target = this.outage.target = target;
    this.routes.table.maxRoutes = target.errors.maxRoutes;
  }

  /** Forgets what was seen, if the target was disturbed later than was known. */
  discountUntil(disturbedAt: number | null): void {
    if (disturbedAt !== null && disturbedAt > this.disturbedAt) {
      this.disturbedAt = disturbedAt;
      if (!this.isBlank) for (const part of [this.routes, this.outage]) part.reset();
      this.isBlank = true;
    }
    this.oldestAt = Math.max(this.disturbedAt, this.context.now() - this.target.errors.windowMs);
  }

  readonly add = ({ method, path, status, count }: LoggedRequest, at: number): void => {
    this.rate.add(at, count);
    if (at <= this.oldestAt) return;
    if (status === NO_OUTCOME || status === UNANSWERED.timedOut || status === UNANSWERED.dropped) return;
    const route = this.routes.table.routeOf(method, path);
    const key = route ? route.key : OTHER_ROUTES;
    this.isBlank = false;
    if (status === NO_ANSWER || (status >= 500 && status < 600)) {
      if (route) this.routes.failed(route, at, count, status);
      if (status !== PROVOKED.notImplemented && status !== PROVOKED.badVersion)
        this.outage.failed(key, at, count, status);
    } else {
      if (route) this.routes.served(route, at, count);
      // A web server refuses requests by itself, whatever state the target behind it is in.
      if (status < 400) this.outage.served(key, at, count);
    }
  };

  judge(): void {
    const now = this.context.now();
    // Not awaited: the classifier takes its time, and the logs are read on meanwhile.
    void this.outage.judge(now);
    this.routes.judge(now, this.outage.isSuspected);
  }

  verdict({ key, actedAt }: Question): Verdict {
    this.discountUntil(actedAt);
    return key === '' ? this.outage.verdict(this.oldestAt) : this.routes.verdict(key, this.oldestAt);
  }
}
