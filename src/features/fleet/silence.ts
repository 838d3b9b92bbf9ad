import { SUBJECT_TOKEN } from '../../contracts/subjects.js';
import { counted } from '../../text/counted.js';
import { isoTime } from '../../text/time.js';
import { READ_GAP_MAX_MS } from './group-expiry.js';
import type { Report } from './report.js';

/** Long enough for a daemon to be restarted, or to move to another server of the cluster. */
export const PAGE_AFTER_MS = 30_000;

/** Another daemon's entry in the bucket, as it was just read. */
export interface Reading {
  readonly key: string;
  readonly revision: number;
  /** When the daemon itself last wrote it, on the broker's clock. */
  readonly heardAtMs: number;
  readonly report: Report;
}

/** A daemon that lost its state folder comes back under a new key, so only the last entry of each name counts. */
export function latestByName(readings: readonly Reading[]): Reading[] {
  const named = readings.filter(({ report }) => SUBJECT_TOKEN.test(report.name));
  named.sort((a, b) => a.revision - b.revision);
  return [...new Map(named.map((reading) => [reading.report.name, reading])).values()];
}

/** Times how long each entry has stayed as it is, on this daemon's monotonic clock and only while it can see them. */
export class SilenceTimer {
  private revisionsSeenAt = new Map<number, number>();
  private lookedAt = -Infinity;

  /** Those that have not changed for `afterMs`, did not stop in good order, and that nobody has paged for. */
  overdue(readings: readonly Reading[], now: number, afterMs: number): Reading[] {
    if (now - this.lookedAt > READ_GAP_MAX_MS) this.interrupt();
    this.lookedAt = now;
    const seenAt = ({ revision }: Reading): number => this.revisionsSeenAt.get(revision) ?? now;
    this.revisionsSeenAt = new Map(readings.map((reading) => [reading.revision, seenAt(reading)]));
    return readings.filter((each) => !each.report.stopped && !each.report.silence && now - seenAt(each) >= afterMs);
  }

  /** The others may not have been able to report either, so each gets its whole time again. */
  interrupt(): void {
    this.revisionsSeenAt.clear();
  }
}

/** It names the silent daemons that this one was to page for, since it may have died before those pages left. */
export function describeSilence({ key, heardAtMs, report }: Reading, all: readonly Reading[]): string {
  const { targetCount, url } = report;
  const others = all.filter((each) => each.report.silence?.pagedBy === key).map((each) => each.report.name);
  return [
    `last heard at ${isoTime(heardAtMs)} with ${counted(targetCount, 'target')}`,
    ...(others.length > 0 ? [`also silent: ${others.join(', ')}`] : []),
    `its address is ${url}`,
  ].join('; ');
}
