import { randomBytes } from 'node:crypto';
import type { StoreClock } from './clock.js';
import type { Head, Snapshot } from './format.js';
import type { Journal } from './journal.js';
import type { LiveTables } from './live-tables.js';
import type { Mark } from './mark.js';
import type { Recovered } from './recover.js';

export interface WriterParts {
  readonly live: LiveTables;
  readonly journal: Journal;
  readonly mark: Mark;
  readonly clock: StoreClock;
}

/** Turns pending changes into journal entries and makes them durable. What the disk refuses is thrown. */
export class JournalWriter {
  readonly epoch: string;
  /** Goes into every entry. A change to it is reason enough to write one. */
  damage: string | null;
  #written: Head;
  #syncedSeq: number;
  /** False while the files cannot be relied on to hold the earlier entries. The next entry then has the whole state. */
  #journalIsSound: boolean;
  #foundLoss: boolean;
  #syncedSinceBegin = true;

  constructor(
    private readonly parts: WriterParts,
    { head, seq, loss }: Recovered,
  ) {
    const continued = loss === null ? head : null;
    this.epoch = continued?.epoch ?? randomBytes(6).toString('hex');
    this.damage = loss ?? continued?.damage ?? null;
    this.#written = this.#head(seq);
    this.#syncedSeq = seq;
    this.#journalIsSound = continued !== null;
    this.#foundLoss = loss !== null;
  }

  /** The files are gone, so the next entry has the whole state. */
  forgetJournal(): void {
    this.#journalIsSound = false;
  }

  /** Starts a segment with an entry, which records the clock and shows that the disk takes writes. */
  begin(): void {
    const { journal, mark } = this.parts;
    // Entries without a mark read as loss, so the mark comes first. After a loss its absence may be the only evidence.
    if (mark.seq === null && !this.#foundLoss) mark.advance(this.#syncedSeq);
    // A disk that takes writes and fails every sync would otherwise gain a copy of the state at each retry.
    if (!this.#journalIsSound && !this.#syncedSinceBegin) journal.discardSegment();
    journal.rotate();
    this.#syncedSinceBegin = false;
    this.append('always');
  }

  append(when: 'always' | 'if-changed'): void {
    const { live, journal } = this.parts;
    const changes = live.pending();
    if (when === 'always' || changes.length > 0 || this.damage !== this.#written.damage) {
      const head = this.#head(this.#written.seq + 1);
      journal.append(this.#journalIsSound ? { ...head, changes } : { ...head, tables: live.written.image(), changes });
      this.#written = head;
      this.#journalIsSound = true;
    }
    live.settle(this.#written.seq, changes);
  }

  /** False if an earlier flush failed and nothing has made up for it. Calls must not overlap. The lock may be lost meanwhile. */
  async flush(isLocked: () => boolean): Promise<boolean> {
    const { journal, mark } = this.parts;
    const { seq } = this.#written;
    const wasSound = this.#journalIsSound;
    try {
      if (seq > this.#syncedSeq || journal.hasRetired) await journal.flush();
      if (!isLocked()) throw new Error('the state folder, or its lock, was removed');
      if (wasSound && seq > this.#syncedSeq) {
        mark.advance(seq);
        this.#syncedSeq = seq;
        this.#foundLoss = false;
        this.#syncedSinceBegin = true;
      }
      return wasSound;
    } catch (error) {
      // The kernel may drop the pages of a failed sync and report success for the next one.
      this.#journalIsSound = false;
      if (seq > this.#syncedSeq && isLocked()) mark.flagUnwritten();
      throw error;
    }
  }

  /** Leaves word for the next start if dying now would lose changes. */
  flagPending(): void {
    const { live, mark } = this.parts;
    if (!mark.unwritten && live.pending().length > 0) mark.flagUnwritten();
  }

  /** Ends the segment, and answers with the state as written up to there. */
  cut(closed: boolean): Snapshot {
    const { live, journal } = this.parts;
    journal.rotate();
    return { ...this.#written, segment: journal.segment, closed, tables: live.written.image() };
  }

  #head(seq: number): Head {
    return { seq, epoch: this.epoch, damage: this.damage, clock: this.parts.clock.read() };
  }
}
