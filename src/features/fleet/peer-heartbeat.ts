import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Bucket } from '../../bus/port.js';
import { UNMATCHED_ALERTS } from '../../contracts/words.js';
import { viewDaemon } from '../../engine/target-view.js';
import { messageOf } from '../../text/errors.js';
import type { FleetPort } from './port.js';
import {
  INCIDENTS_SHOWN,
  listDaemons,
  REPORT_EVERY_MS,
  reportSchema,
  TARGETS_SHOWN,
  viewReport,
  type Report,
} from './report.js';
import { SilencePager, type Reading } from './silence.js';
import type { FleetDaemon } from './views.js';

/** Lets the streams be created first, as a small JetStream store may not have room for everything. */
const FIRST_REPORT_MS = 1000;
const DAEMONS_MAX = 500;
const TARGETS_PER_TURN = 10;
const WELL = ['running', 'watched', 'finished'];

/** Says every few seconds that this daemon lives, and reads what the others say. */
export class PeerHeartbeat {
  failure: string | null = null;
  /** `heardAt` is on our monotonic clock. */
  private others: (Reading & { readonly heardAt: number })[] = [];
  private readonly pager: SilencePager;
  /** The state of each target that has not changed since it was last worked out. */
  private readonly states = new Map<string, string>();
  private exchanging: Promise<void> | null = null;
  private timer: NodeJS.Timeout | undefined;
  private stopped = false;

  constructor(
    private readonly host: FleetPort,
    private readonly bucket: Bucket | null,
  ) {
    this.pager = new SilencePager(host);
    host.events.on('target', (name) => this.states.delete(name));
  }

  start(): void {
    this.states.clear();
    if (!this.timer) this.reportIn(FIRST_REPORT_MS);
  }

  /** Reports, reads what the others have said, and pages for the silent. Callers at one time share the work. */
  exchange(): Promise<void> {
    this.exchanging ??= this.send((bucket) => this.read(bucket)).finally(() => (this.exchanging = null));
    return this.exchanging;
  }

  async view(): Promise<FleetDaemon[]> {
    const own = viewReport(await this.report(), 0, Date.now());
    const others = this.others.map(({ report, heardAt }) =>
      viewReport(report, performance.now() - heardAt, Date.now()),
    );
    return listDaemons([own, ...others]);
  }

  async leave(): Promise<void> {
    this.stopped = true;
    clearTimeout(this.timer);
    if (this.timer) await this.send();
  }

  private reportIn(ms: number): void {
    if (this.stopped) return;
    const report = (): void => void this.exchange().then(() => this.reportIn(REPORT_EVERY_MS));
    this.timer = setTimeout(report, ms).unref();
  }

  /** Stores our report. A failure of that, or of what follows, is kept in `failure`. */
  private async send(afterwards?: (bucket: Bucket) => Promise<void>): Promise<void> {
    if (!this.bucket) return;
    try {
      await this.bucket.put(this.host.idPrefix, await this.report());
      await afterwards?.(this.bucket);
      this.failure = null;
    } catch (error) {
      this.pager.timer.interrupt();
      this.failure = this.host.redactor.clean(messageOf(error));
    }
  }

  private async read(bucket: Bucket): Promise<void> {
    const { idPrefix } = this.host;
    // Our own report, just stored, tells the time on the clock that dated the others.
    const now = performance.now();
    const keys = (await bucket.keys()).filter((key) => key !== idPrefix).slice(0, DAEMONS_MAX);
    const [own, ...entries] = await Promise.all([idPrefix, ...keys].map((key) => bucket.get(key)));
    if (!own) return;
    const others = [];
    for (const [index, key] of keys.entries()) {
      const entry = entries[index];
      const report = reportSchema.safeParse(entry?.body).data;
      if (!entry || !report) continue;
      const heardAtMs = report.silence?.heardAtMs ?? entry.storedAtMs;
      const heardAt = now - Math.max(0, own.storedAtMs - heardAtMs);
      others.push({ key, revision: entry.revision, report, heardAtMs, heardAt });
      await nextTurn();
    }
    this.others = others;
    await this.pager.review(bucket, others);
  }

  private async report(): Promise<Report> {
    const { loop, api } = this.host;
    const { name, url } = this.host.settings();
    const targets = await this.targets();
    const needsPerson = [...loop.state.incidents.values()]
      .filter(({ state }) => state === 'escalated' || state === 'awaiting-approval')
      .map(({ id, target, state, reason }) => ({ id, target, state, reason }));
    return {
      name,
      url: this.host.redactor.clean(url ?? api.url),
      stopped: this.stopped,
      paused: viewDaemon(loop.state, loop.world()).paused !== null,
      targetCount: targets.length,
      targets: targets.slice(0, TARGETS_SHOWN),
      needsPersonCount: needsPerson.length,
      needsPerson: needsPerson.slice(-INCIDENTS_SHOWN),
    };
  }

  /** Those that are not well come first. The work is done in small parts, so that a respawn never waits for it. */
  private async targets(): Promise<Report['targets']> {
    const targets = [];
    let workedOut = 0;
    for (const { name, group } of [...this.host.loop.targets.values()]) {
      if (name === UNMATCHED_ALERTS) continue;
      if (!this.states.has(name) && ++workedOut % TARGETS_PER_TURN === 0) await nextTurn();
      const state = this.states.get(name) ?? this.host.control.target(name)?.state;
      if (state === undefined) continue;
      this.states.set(name, state);
      targets.push({ name, state, group });
    }
    return targets.sort((a, b) => Number(WELL.includes(a.state)) - Number(WELL.includes(b.state)));
  }
}
