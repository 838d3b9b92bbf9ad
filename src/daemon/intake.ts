import type { Bus, Cursor, Delivery, Intake } from '../bus/port.js';
import { refuse, type Refusal } from '../contracts/decode.js';
import type { Log } from '../contracts/log.js';
import type { Rejected } from '../contracts/messages.js';
import { subjects } from '../contracts/subjects.js';
import type { IntentAnswer, Receipt } from '../contracts/views.js';
import { readDiagnosis, type Reading } from '../detect/diagnosis.js';
import { readIntent } from '../detect/intent.js';
import type { Report } from '../engine/events.js';
import { REASONS } from '../engine/reasons.js';
import type { Redactor } from '../text/redactor.js';
import { isoTime } from '../text/time.js';
import { Backlog } from './backlog.js';
import type { Loop } from './loop.js';
import type { DaemonStore } from './records.js';

const IDENTITIES_KEPT = 10_000;
const EXCERPT_BYTES = 4096;
const CURSOR_KEY = 'diagnoses';

export interface IntakeParts {
  readonly name: string;
  readonly loop: Loop;
  readonly store: DaemonStore;
  readonly bus: Bus;
  readonly redactor: Redactor;
  readonly log: Log;
}

interface Waiting {
  readonly reading: Reading;
  readonly body: Uint8Array;
  /** By the loop's clock. */
  readonly readAt: number;
  readonly answer: (taken: boolean) => void;
  readonly fail: (error: unknown) => void;
}

/** The one door for diagnoses and intents, from the bus and over HTTP. */
export class DiagnosisIntake implements Intake {
  readonly counts = { accepted: 0, duplicate: 0, rejected: 0 };
  private readonly backlog = new Backlog<Waiting>((slice) => this.takeSlice(slice));

  constructor(private readonly parts: IntakeParts) {}

  receive(delivery: Delivery): Promise<boolean> {
    return new Promise((answer, fail) => {
      const { loop, redactor } = this.parts;
      const { body } = delivery;
      // What is not acknowledged is left for the next daemon.
      if (loop.life !== 'running') {
        answer(false);
        return;
      }
      const read = readDiagnosis(delivery, Date.now(), redactor);
      const refusal = read.ok ? this.refusalOf(read.message.report) : read;
      if (refusal) {
        this.reject(refusal, body, 'bus');
        answer(true);
      } else if (read.ok) {
        const reading = read.message;
        this.backlog.add(reading.report.target, { reading, body, readAt: loop.now(), answer, fail });
      }
    });
  }

  async take(delivery: Delivery, via: 'bus' | 'http'): Promise<({ ok: true } & Receipt) | Refusal> {
    const { loop, redactor } = this.parts;
    const read = readDiagnosis(delivery, Date.now(), redactor);
    const report = read.ok ? this.admit(read.message) : read;
    if ('ok' in report) return this.reject(report, delivery.body, via);
    const { duplicate } = report;
    this.counts[duplicate ? 'duplicate' : 'accepted'] += 1;
    const { incident = null } = loop.dispatch({ kind: 'diagnosed', report });
    return { ok: true, incident, duplicate, stored: await loop.stored() };
  }

  submitTogether(reports: readonly Report[]): void {
    for (const { duplicate } of reports) this.counts[duplicate ? 'duplicate' : 'accepted'] += 1;
    this.parts.loop.dispatch({ kind: 'diagnosed-together', reports });
  }

  /** Takes an intent message. It resolves once the intent is stored. */
  async announce(body: Uint8Array, via: 'bus' | 'http', actor: string): Promise<IntentAnswer> {
    const { loop, redactor, log } = this.parts;
    const reading = readIntent(body, redactor);
    if (!reading.ok) return this.reject(reading, body, via, 'an intent');
    const announcement = reading.message;
    const unknown = loop.roster.admit(announcement.target, announcement.intent !== 'running');
    if (unknown) return this.reject(unknown, body, via, 'an intent');
    if (!loop.targets.has(announcement.target)) return { ok: true, target: announcement.target };

    const { refusal } = loop.dispatch({ kind: 'announced', announcement, actor });
    if (refusal) return { ok: false, reason: refusal, detail: REASONS[refusal] };
    log.info({ ...announcement, actor }, `${actor} announced that ${announcement.target} is ${announcement.intent}`);
    await loop.stored();
    return { ok: true, target: announcement.target };
  }

  cursor(): Cursor | null {
    return this.parts.store.tables.cursors.get(CURSOR_KEY) ?? null;
  }

  saveCursor(cursor: Cursor): void {
    this.parts.store.set('cursors', CURSOR_KEY, cursor);
    this.parts.loop.afterSync();
  }

  knows(identity: string): boolean {
    return this.parts.store.tables.seen.has(identity);
  }

  /** False if it was known already. */
  remember(identity: string): boolean {
    const { store } = this.parts;
    const { seen } = store.tables;
    if (seen.has(identity)) return false;
    store.set('seen', identity, {});
    // Finding a Map's oldest key gets slower with each deletion before it, so they go a hundred at a time.
    if (seen.size < IDENTITIES_KEPT + 100) return true;
    for (const oldest of seen.keys()) {
      if (seen.size <= IDENTITIES_KEPT) break;
      store.set('seen', oldest, null);
    }
    return true;
  }

  reject(refusal: Refusal, body: Uint8Array, via: string, what = 'a diagnosis'): Refusal {
    const { name, bus, redactor, log } = this.parts;
    const { reason } = refusal;
    const detail = redactor.clean(refusal.detail);
    const excerpt = redactor.clean(Buffer.from(body.subarray(0, EXCERPT_BYTES)).toString());
    const rejected: Rejected = { v: 1, reason, detail, excerpt, via, at: isoTime(Date.now()) };
    this.counts.rejected += 1;
    bus.announce(subjects.rejected(name), rejected);
    log.warn({ reason, via }, `refused ${what}: ${detail}`);
    return refuse(reason, detail);
  }

  private takeSlice(slice: readonly Waiting[]): void {
    const { loop } = this.parts;
    const answerAll = (taken: boolean): void => {
      for (const { answer } of slice) answer(taken);
    };
    if (loop.life !== 'running') {
      answerAll(false);
      return;
    }
    try {
      const now = loop.now();
      const reports: Report[] = [];
      for (const { reading, body, readAt, answer } of slice) {
        // An instance may have been forgotten, and its place taken, while this waited.
        const report = this.admit(reading, now - readAt);
        if ('ok' in report) {
          this.reject(report, body, 'bus');
          answer(true);
        } else reports.push(report);
      }
      this.submitTogether(reports);
      loop.afterSync(answerAll);
    } catch (error) {
      for (const { fail } of slice) fail(error);
    }
  }

  private refusalOf({ target, status }: Report): Refusal | null {
    return this.parts.loop.roster.admit(target, status === 'firing');
  }

  /** The engine has to be given the report in this same turn, so that it is stored together with its identity. */
  private admit({ report, identity }: Reading, waitedMs = 0): Report | Refusal {
    const unknown = this.refusalOf(report);
    if (unknown) return unknown;
    const duplicate = identity !== null && !this.remember(identity);
    return duplicate || waitedMs > 0 ? { ...report, duplicate, ageMs: report.ageMs + waitedMs } : report;
  }
}
