import {
  appendFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  truncateSync,
} from 'node:fs';
import { join } from 'node:path';

const RECORDS_KEPT = 100;

export interface Removal {
  readonly at: string;
  readonly path: string;
  readonly bytes: number;
  readonly modifiedAt: string;
  /** Its compressed copy; null if it was deleted. */
  readonly archive: string | null;
}

/** What went in one plan, a line for each file. A plan that is resumed goes on with its record, and so with its limit. */
export class RemovalRecord {
  readonly path: string;
  readonly removals: Removal[];
  private readonly folder: string;
  private writtenCount: number;
  private writtenBytes: number;

  constructor(stateDir: string, attempt: string) {
    this.folder = join(stateDir, 'cleanups');
    this.path = join(this.folder, `${attempt}.jsonl`);
    const text = existsSync(this.path) ? readFileSync(this.path, 'utf8') : '';
    const whole = text.slice(0, text.lastIndexOf('\n') + 1);
    this.removals = whole
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line) as Removal);
    this.writtenCount = this.removals.length;
    this.writtenBytes = Buffer.byteLength(whole);
  }

  get complete(): boolean {
    return this.writtenCount === this.removals.length;
  }

  add(removal: Removal): void {
    this.removals.push(removal);
    const text = this.removals
      .slice(this.writtenCount)
      .map((each) => `${JSON.stringify(each)}\n`)
      .join('');
    try {
      if (this.writtenCount === 0) this.makeRoom();
      if (existsSync(this.path)) truncateSync(this.path, this.writtenBytes);
      appendFileSync(this.path, text, { mode: 0o600 });
      this.writtenCount = this.removals.length;
      this.writtenBytes += Buffer.byteLength(text);
    } catch {
      // The disk may be too full as yet. These lines go with the next, over any half of one that was written.
    }
  }

  private makeRoom(): void {
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    const records = readdirSync(this.folder).map((name) => ({
      path: join(this.folder, name),
      atMs: statSync(join(this.folder, name)).mtimeMs,
    }));
    for (const { path } of records.sort((a, b) => b.atMs - a.atMs).slice(RECORDS_KEPT - 1))
      rmSync(path, { force: true });
  }
}
