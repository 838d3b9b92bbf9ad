import { isDeepStrictEqual } from 'node:util';
import type { Bucket } from '../../bus/port.js';
import type { RecordTable } from '../../daemon/record-table.js';
import { findSilence } from '../../engine/self.js';
import type { FleetPort } from './port.js';
import { REPORT_EVERY_MS } from './report.js';
import { describeSilence, latestByName, PAGE_AFTER_MS, SilenceTimer, type Reading } from './silence.js';

/** A daemon with no channel waits this much longer, so that one which can reach a person comes first. */
const NO_CHANNEL_DELAY_MS = 3 * REPORT_EVERY_MS;

const silenceId = ({ key, heardAtMs }: Reading): string => `${key} ${heardAtMs}`;

/** Pages for each silent daemon whose entry this one marks first, and resolves the page when that daemon reports. */
export class SilencePager {
  private readonly timer = new SilenceTimer();
  /** The silences that were paged for. It is stored with their incidents, so one that a person closed stays closed. */
  private readonly table: RecordTable<{ readonly ids: readonly string[] }>;

  constructor(private readonly host: FleetPort) {
    this.table = host.table('fleet-silences');
  }

  interrupt(): void {
    this.timer.interrupt();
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
