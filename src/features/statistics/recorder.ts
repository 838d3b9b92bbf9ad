import type { IncidentDetail } from '../../contracts/views.js';
import { OWN_SOURCES, UNMATCHED_ALERTS } from '../../contracts/words.js';
import { detail } from '../../engine/incident-view.js';
import { messageOf } from '../../text/errors.js';
import { conditionOf } from './condition.js';
import type { StatisticsPort } from './port.js';
import { StatisticsFile } from './statistics-file.js';
import { count, prune, type Statistics } from './statistics.js';
import { tally } from './tally.js';
import { HEARTBEAT_MS, Uptime, type Moment } from './uptime.js';

/** The changes of this long share one write, well clear of the respawn that caused them. */
const WRITE_DELAY_MS = 2000;
/** How far back the history is read for incidents that the book has missed. */
const CATCH_UP_INCIDENTS = 500;

/** Keeps the book from the daemon's news. What a kill -9 cuts off is made up from the state and the history. */
export class StatisticsRecorder {
  readonly uptime: Uptime;
  /** Open incidents that have changed since they were last tallied. */
  private readonly changed = new Set<string>();
  private readonly unseen = new Set<string>();
  private readonly heartbeat = setInterval(() => this.write(), HEARTBEAT_MS).unref();
  private delay: NodeJS.Timeout | undefined;
  private writing = Promise.resolve();
  private closed = false;

  private constructor(
    private readonly host: StatisticsPort,
    private readonly file: StatisticsFile,
    readonly book: Statistics,
  ) {
    this.uptime = new Uptime(book);
  }

  static async open(host: StatisticsPort): Promise<StatisticsRecorder> {
    const file = new StatisticsFile(host.settings().stateDir, host.log);
    const recorder = new StatisticsRecorder(host, file, await file.read());
    recorder.follow();
    await recorder.catchUp();
    return recorder;
  }

  /** Brings the book up to this moment. */
  async settle(): Promise<void> {
    for (const id of [...this.changed]) {
      const incident = this.host.loop.state.incidents.get(id);
      if (this.changed.delete(id) && incident) this.tally(detail(incident));
      // A flood of incidents must not hold up a respawn.
      await new Promise(setImmediate);
    }
    this.uptime.settle(this.moment());
  }

  /** Looks at every target, as after a reload. */
  survey(): void {
    for (const name of new Set([...this.uptime.observed.keys(), ...this.host.loop.targets.keys()])) this.see(name);
  }

  async close(): Promise<void> {
    this.closed = true;
    clearInterval(this.heartbeat);
    this.write();
    await this.writing;
  }

  private follow(): void {
    const { events, loop } = this.host;
    this.expect(this.lastIncident() - CATCH_UP_INCIDENTS);
    for (const id of loop.state.incidents.keys()) {
      if (!this.book.counted.has(id)) this.book.counted.set(id, []);
      this.changed.add(id);
    }
    this.survey();
    events.on('target', (name) => this.see(name));
    events.on('incident', ({ id, target }) => {
      this.changed.add(id);
      this.seeSoon(target);
      this.writeSoon();
    });
    events.on('closed', (incident) => {
      this.tally(incident);
      this.writeSoon();
    });
    events.on('refused', (reason) => {
      count(this.book, 'commands', reason);
      this.writeSoon();
    });
  }

  private lastIncident(): number {
    const [ledger] = this.host.loop.state.ledger.values();
    return ledger?.lastIncident ?? 0;
  }

  /** Has the book await the incidents that are new to it, from after the id `floor`. */
  private expect(floor = 0): void {
    const { book } = this;
    const last = this.lastIncident();
    for (let id = Math.max(book.lastIncident, floor) + 1; id <= last; id++) book.counted.set(String(id), []);
    book.lastIncident = last;
  }

  private tally(incident: IncidentDetail): void {
    this.expect();
    tally(this.book, incident, this.accountFor(incident.target), Date.now());
  }

  /** The name of an instance came from outside, and there is no end of them. */
  private accountFor(target: string): string {
    return this.host.loop.registry.preview(target)?.pattern?.name ?? target;
  }

  /** Tallies the incidents that closed unheard, and gives up on those that left no record. */
  private async catchUp(): Promise<void> {
    const { loop, history } = this.host;
    const missed = [...this.book.counted.keys()]
      .filter((id) => !loop.state.incidents.has(id))
      .sort((a, b) => Number(a) - Number(b));
    if (missed.length === 0) return;
    const { entries } = await history.list({ before: Number(missed.at(-1)) + 1, limit: missed.length });
    const listed = new Map(entries.map((entry) => [entry.id, entry]));
    for (const id of missed) {
      const incident = listed.get(id) ?? (await history.get(id));
      if (incident) this.tally(incident);
      this.book.counted.delete(id);
      await new Promise(setImmediate);
    }
  }

  private seeSoon(name: string): void {
    if (this.unseen.has(name)) return;
    this.unseen.add(name);
    setImmediate(() => {
      this.unseen.delete(name);
      this.see(name);
    });
  }

  private see(name: string): void {
    const { loop } = this.host;
    if (this.closed || name === UNMATCHED_ALERTS || name === OWN_SOURCES.daemon) return;
    const config = loop.targets.get(name);
    const condition = config ? loop.ask(conditionOf, config) : 'off';
    if (this.uptime.see(name, config?.pattern?.name ?? name, condition, this.moment())) this.writeSoon();
  }

  private moment(): Moment {
    return { now: this.host.loop.now(), wallMs: Date.now() };
  }

  private writeSoon(): void {
    if (!this.closed) this.delay ??= setTimeout(() => this.write(), WRITE_DELAY_MS).unref();
  }

  private write(): void {
    clearTimeout(this.delay);
    this.delay = undefined;
    this.writing = this.writing
      .then(async () => {
        await this.catchUp();
        await this.settle();
        prune(this.book, Date.now());
        await this.file.write(this.book);
        this.host.events.emit('changed', 'stats');
      })
      .catch((error: unknown) => this.host.log.error({}, `the statistics could not be kept: ${messageOf(error)}`));
  }
}
