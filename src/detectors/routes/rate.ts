import type { RequestRate } from '../../daemon/detector.js';

const SLOT_MS = 5000;
const HISTORY_SLOTS = 180;
const USUAL_MIN_SLOTS = 2;

/** Counts a target's requests over the last quarter of an hour. */
export class RateMeter {
  private readonly slots = new Map<number, { requests: number }>();
  private slot = { requests: 0 };
  private index = NaN;
  private firstAt = Infinity;

  add(at: number, count: number): void {
    const index = Math.floor(at / SLOT_MS);
    if (index !== this.index) this.enter(index, at);
    this.slot.requests += count;
  }

  /** Null until a request has been seen. */
  read(now: number): RequestRate | null {
    if (this.firstAt === Infinity) return null;
    const current = Math.floor(now / SLOT_MS);
    const requestsIn = (index: number): number => this.slots.get(index)?.requests ?? 0;
    const recentMs = Math.max(1000, now - Math.max((current - 1) * SLOT_MS, this.firstAt));
    const recent = ((requestsIn(current - 1) + requestsIn(current)) * 1000) / recentMs;

    const first = Math.max(Math.floor(this.firstAt / SLOT_MS) + 1, current - HISTORY_SLOTS);
    const earlier = Array.from({ length: Math.max(0, current - 1 - first) }, (_, at) => requestsIn(first + at));
    if (earlier.length < USUAL_MIN_SLOTS) return { recent, usual: null };
    // The median, so that a surge does not soon become what is usual.
    const median = earlier.sort((one, other) => one - other)[(earlier.length - 1) >> 1] ?? 0;
    return { recent, usual: (median * 1000) / SLOT_MS };
  }

  private enter(index: number, at: number): void {
    this.firstAt = Math.min(this.firstAt, at);
    this.index = index;
    this.slot = this.slots.get(index) ?? { requests: 0 };
    this.slots.set(index, this.slot);
    if (this.slots.size <= 2 * HISTORY_SLOTS) return;
    const newest = Math.max(...this.slots.keys());
    for (const old of this.slots.keys()) if (old < newest - HISTORY_SLOTS) this.slots.delete(old);
  }
}
