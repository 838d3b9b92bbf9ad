import { createHash } from 'node:crypto';
import { readFile, rename } from 'node:fs/promises';
import { join } from 'node:path';
import type { Log } from '../../contracts/log.js';
import { writePrivate } from '../../sys/private-files.js';
import { codeOf, messageOf } from '../../text/errors.js';
import { BOOK_VERSION, emptyBook, readBook, writeBook, type Statistics } from './statistics.js';

const sha256 = (text: string): string => createHash('sha256').update(text).digest('hex');

/** Keeps the book as two lines of JSON: its version and checksum, and itself. No trouble here stops the daemon. */
export class StatisticsFile {
  private readonly path: string;
  private readOnly = false;
  private failing = false;

  constructor(
    stateDir: string,
    private readonly log: Log,
  ) {
    this.path = join(stateDir, 'statistics.jsonl');
  }

  async read(): Promise<Statistics> {
    try {
      const [head = '', body = ''] = (await readFile(this.path, 'utf8')).split('\n');
      const { version, checksum } = JSON.parse(head) as { version: number; checksum: string };
      if (version > BOOK_VERSION) {
        this.readOnly = true;
        this.log.warn({}, `${this.path} is from a newer remedyd and is left untouched; statistics are kept in memory`);
        return emptyBook();
      }
      if (checksum !== sha256(body)) throw new Error('its checksum is wrong');
      return readBook(JSON.parse(body));
    } catch (error) {
      if (codeOf(error) === 'ENOENT') return emptyBook();
      this.log.warn(
        {},
        `${this.path} is unreadable, so the statistics begin again from the history: ${messageOf(error)}`,
      );
      await rename(this.path, `${this.path}.damaged`).catch(() => undefined);
      return emptyBook();
    }
  }

  /** One at a time. The book is copied before the first wait, so it may change meanwhile. */
  async write(book: Statistics): Promise<void> {
    if (this.readOnly) return;
    const body = JSON.stringify(writeBook(book));
    try {
      const head = JSON.stringify({ version: BOOK_VERSION, checksum: sha256(body) });
      await writePrivate(this.path, `${head}\n${body}\n`, { sync: true });
      this.failing = false;
    } catch (error) {
      if (!this.failing)
        this.log.warn({}, `the statistics are kept in memory until they can be written: ${messageOf(error)}`);
      this.failing = true;
    }
  }
}
