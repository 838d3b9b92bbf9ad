import type { Condition } from './condition.js';
import { addSpan } from './series.js';
import { figuresOf, type Statistics } from './statistics.js';

/** How often the time that has passed is written down when nothing happens, and so the most that a kill -9 loses. */
export const SAVE_EVERY_MS = 600_000;
/** A span that is much longer than that was slept through, and nobody saw it. */
const LONGEST_SPAN_MS = SAVE_EVERY_MS + 60_000;

/** `now` is the daemon's clock, which measures a span. The wall clock only says where it goes. */
export interface Moment {
  readonly now: number;
  readonly wallMs: number;
}

interface Span {
  readonly account: string;
  readonly up: boolean;
  since: number;
}

/** Turns the conditions of targets into time up and time down. Only what a living daemon saw is ever counted. */
export class UptimeTracker {
  private readonly spans = new Map<string, Span>();

  constructor(private readonly stats: Statistics) {}

  /** The targets that are up or down. */
  get observed(): ReadonlyMap<string, Pick<Span, 'account' | 'up'>> {
    return this.spans;
  }

  /** Says whether that changed anything. */
  see(target: string, account: string, condition: Condition, moment: Moment): boolean {
    const span = this.spans.get(target);
    const off = condition === 'off' || (condition === 'starting' && span?.up !== false);
    const up = off ? undefined : condition === 'up';
    if (up === span?.up) return false;
    if (span) this.credit(span, moment);
    if (up === undefined) this.spans.delete(target);
    else this.spans.set(target, { account, up, since: moment.now });
    return true;
  }

  /** Brings the statistics up to this moment. */
  settle(moment: Moment): void {
    for (const span of this.spans.values()) this.credit(span, moment);
  }

  private credit(span: Span, { now, wallMs }: Moment): void {
    const lengthMs = Math.round(Math.min(now - span.since, LONGEST_SPAN_MS));
    const account = figuresOf(this.stats, span.account, wallMs);
    const figure = span.up ? 'upMs' : 'downMs';
    account[figure] += lengthMs;
    addSpan(account.series, figure, wallMs - lengthMs, wallMs);
    span.since = now;
  }
}
