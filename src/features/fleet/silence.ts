import { isDeepStrictEqual } from 'node:util';
import type { Bucket } from '../../bus/port.js';
import { SUBJECT_TOKEN } from '../../contracts/subjects.js';
import type { RecordTable } from '../../daemon/record-table.js';
import { findSilence } from '../../engine/self.js';
import { counted } from '../../text/counted.js';
import { isoTime } from '../../text/time.js';
import { READ_GAP_MAX_MS } from './group-expiry.js';
import type { FleetPort } from './port.js';
import { REPORT_EVERY_MS, type Report } from './report.js';

/** Long enough for a daemon to be restarted, or to move to another server of the cluster. */
export const PAGE_AFTER_MS = 30_000;
/** A daemon with no channel waits this much longer, so that one which can reach a person comes first. */
const NO_CHANNEL_DELAY_MS = 3 * REPORT_EVERY_MS;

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

const silenceId = ({ key, heardAtMs }: Reading): string => `${key} ${heardAtMs}`;

/** Pages for each silent daemon whose entry this one marks first, and resolves the page when that daemon reports. */
export class SilencePager {
  readonly timer = new SilenceTimer();
  /** The silences that were paged for. It is stored with their incidents, so one that a person closed stays closed. */
  private readonly table: RecordTable<{ readonly ids: readonly string[] }>;

  constructor(private readonly host: FleetPort) {
    this.table = host.table('fleet-silences');
  }

  /** `readings` must have been read just now, after a write of our own. */
  async review(bucket: Bucket, readings: readonly Reading[]): Promise<void> {
    const { idPrefix, loop } = this.host;
    const { name } = this.host.settings();
    const hasChannel = this.host.peers.paging.channels().some(({ kind }) => kind !== 'nats');
    const others = latestByName(readings).filter(({ report }) => report.name !== name);
    const ours = others.filter(({ report }) => report.silence?.pagedBy === idPrefix);
    const afterMs = PAGE_AFTER_MS + (hasChannel ? 0 : NO_CHANNEL_DELAY_MS);

    for (const reading of this.timer.overdue(others, performance.now(), afterMs)) {
      const { key, report, heardAtMs, revision } = reading;
      const marked = { ...report, silence: { pagedBy: idPrefix, heardAtMs } };
      // The write fails if another daemon was first, or if the silent one has reported meanwhile.
      if (loop.life === 'running' && (await bucket.put(key, marked, revision))) ours.push(reading);
    }
    if (loop.life !== 'running') return;
    this.page(ours, others);
    for (const { report } of others) {
      const returned = !report.silence && !ours.some((each) => each.report === report);
      if (returned && loop.ask(findSilence, report.name))
        loop.dispatch({ kind: 'peer-checked', daemon: report.name, silence: null });
    }
  }

  private page(ours: readonly Reading[], all: readonly Reading[]): void {
    const { loop, redactor } = this.host;
    const paged = this.table.get('paged')?.ids ?? [];
    for (const reading of ours) {
      if (paged.includes(silenceId(reading))) continue;
      const silence = redactor.clean(describeSilence(reading, all));
      loop.dispatch({ kind: 'peer-checked', daemon: reading.report.name, silence });
    }
    const ids = ours.map(silenceId).sort();
    if (!isDeepStrictEqual(ids, paged)) this.table.set('paged', { ids });
  }
}
