import { closeSync, fdatasync, fstatSync, ftruncateSync, openSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { PRIVATE_FILE, syncPath } from '../sys/private-files.js';
import { ifPossible } from '../text/errors.js';
import { makeFolder, NAMES, numbersIn, writeFully } from './files.js';
import { seal, type JournalEntry } from './format.js';

const SUFFIX = '.jsonl';

export function segmentNumbers(dir: string): number[] {
  return numbersIn(join(dir, NAMES.journal), SUFFIX);
}

export function segmentPath(dir: string, segment: number): string {
  return join(dir, NAMES.journal, `${segment}${SUFFIX}`);
}

/** The writing end of the journal. Every method throws what the disk answers. */
export class Journal {
  segmentBytes = 0;
  #fd: number | null = null;
  /** Earlier segments, which stay open until the next flush has synced them. */
  #retired: number[] = [];
  #nameIsSynced = false;

  /** `segment` must be empty or missing. */
  constructor(
    private readonly dir: string,
    public segment: number,
  ) {}

  get hasRetired(): boolean {
    return this.#retired.length > 0;
  }

  /** Goes on in an empty segment. If that cannot be opened, the present one stays in use. */
  rotate(): void {
    const segment = this.segmentBytes === 0 ? this.segment : this.segment + 1;
    const path = segmentPath(this.dir, segment);
    makeFolder(dirname(path));
    const fd = openSync(path, 'w', PRIVATE_FILE);
    if (this.#fd !== null) this.#retired.push(this.#fd);
    this.#fd = fd;
    this.segment = segment;
    this.segmentBytes = 0;
    this.#nameIsSynced = false;
  }

  /** Gives up the entries of the present segment, so that the next `rotate` empties it and uses it again. */
  discardSegment(): void {
    this.segmentBytes = 0;
  }

  /** After a failure it takes a `rotate` to go on, so nothing ever follows a partial line. */
  append(entry: JournalEntry): void {
    const fd = this.#fd;
    if (fd === null) throw new Error('no journal segment is open');
    const line = seal(entry);
    try {
      writeFully(fd, line);
    } catch (error) {
      ifPossible(() => ftruncateSync(fd, this.segmentBytes));
      this.#retired.push(fd);
      this.#fd = null;
      throw error;
    }
    this.segmentBytes += line.length;
  }

  /** Makes all that was appended before the call durable. Calls must not overlap. */
  async flush(): Promise<void> {
    const retired = this.#retired.splice(0);
    const current = this.#fd;
    const nameWasSynced = this.#nameIsSynced;
    this.#nameIsSynced = true;
    try {
      for (const fd of retired) await promisify(fdatasync)(fd);
      if (current !== null) {
        await promisify(fdatasync)(current);
        if (fstatSync(current).nlink === 0) throw new Error('the journal was deleted while in use');
      }
      if (nameWasSynced) return;
      await syncPath(join(this.dir, NAMES.journal));
      await syncPath(this.dir);
    } finally {
      for (const fd of retired) ifPossible(() => closeSync(fd));
    }
  }

  async dropBefore(segment: number): Promise<void> {
    for (const older of segmentNumbers(this.dir).filter((number) => number < segment)) {
      await rm(segmentPath(this.dir, older), { force: true });
    }
  }

  /** No flush may be under way. */
  close(): void {
    if (this.#fd !== null) this.#retired.push(this.#fd);
    this.#fd = null;
    for (const fd of this.#retired.splice(0)) ifPossible(() => closeSync(fd));
  }
}
