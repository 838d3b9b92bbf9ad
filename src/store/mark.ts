import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PRIVATE_FILE, writePrivateSync } from '../sys/private-files.js';
import { ifPossible, unlessMissing } from '../text/errors.js';
import { NAMES, readStateFile } from './files.js';
import { decode, seal } from './format.js';

/** One size for every value, within one sector, so that an overwrite is atomic and needs no new block. */
const SEQ_DIGITS = 16;

interface Stored {
  readonly seq: string;
  readonly unwritten: 0 | 1;
}

/** Says how far the journal is known to reach, and whether there are changes that it could not take. */
export class Mark {
  /** The last entry that was synced; null if the file is missing or unreadable. */
  seq: number | null;
  unwritten: boolean;
  readonly #path: string;
  readonly #unwrittenPath: string;

  constructor(dir: string) {
    this.#path = join(dir, NAMES.mark);
    this.#unwrittenPath = join(dir, NAMES.unwritten);
    const content = readStateFile(this.#path);
    const stored = content ? (decode(content, this.#path) as Stored | undefined) : undefined;
    this.seq = stored ? Number(stored.seq) : null;
    this.unwritten = stored?.unwritten === 1 || existsSync(this.#unwrittenPath);
  }

  /** It needs no sync of its own: a mark that lags behind the journal raises no false alarm. */
  advance(seq: number): void {
    if (this.seq === null || !this.#overwrite(seq, this.unwritten))
      writePrivateSync(this.#path, encode(seq, this.unwritten));
    this.seq = seq;
  }

  /** Two ways that need no free block: a copy-on-write filesystem refuses one, and a lack of inodes the other. */
  flagUnwritten(): void {
    if (this.unwritten) return;
    this.unwritten = true;
    const seq = this.seq;
    if (seq !== null) ifPossible(() => this.#overwrite(seq, true));
    ifPossible(() => writeFileSync(this.#unwrittenPath, '', { mode: PRIVATE_FILE }));
  }

  clearUnwritten(): void {
    if (!this.unwritten) return;
    if (this.seq !== null) this.#overwrite(this.seq, false);
    this.unwritten = false;
    rmSync(this.#unwrittenPath, { force: true });
  }

  /** False if the file is gone. */
  #overwrite(seq: number, unwritten: boolean): boolean {
    return unlessMissing(() => {
      writeFileSync(this.#path, encode(seq, unwritten), { flag: 'r+' });
      return true;
    }, false);
  }
}

function encode(seq: number, unwritten: boolean): Buffer {
  return seal({ seq: String(seq).padStart(SEQ_DIGITS, '0'), unwritten: unwritten ? 1 : 0 } satisfies Stored);
}
