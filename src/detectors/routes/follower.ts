import { readdir, stat } from 'node:fs/promises';
import { basename, dirname, join, parse } from 'node:path';
import { uptimeMs } from '../../sys/boot.js';
import { codeOf } from '../../text/errors.js';
import { OpenLog, type Cursor, type LineSink } from './open-log.js';

const FIRST_SIGHT_BYTES = 1024 * 1024;
const BACKLOG_BYTES = 64 * 1024 * 1024;
/** A server writes on to a rotated file until it is told to open the new one. */
const LATE_WRITES_MS = 60_000;
const ROTATED_CANDIDATES_MAX = 64;

/** Follows a name through rotation, truncation and deletion. */
export class LogFollower {
  private current: OpenLog | null = null;
  private rotated: { readonly file: OpenLog; grewAt: number } | null = null;
  private isFirstSight: boolean;

  constructor(
    private readonly path: string,
    private saved: Cursor | null,
    private readonly sink: LineSink,
    private readonly signal: AbortSignal,
  ) {
    this.isFirstSight = saved === null;
  }

  get cursor(): Cursor | null {
    return (this.current ?? this.rotated?.file)?.cursor ?? this.saved;
  }

  /** Reads what is new, and throws if the file is there and cannot be read. */
  async poll(): Promise<'present' | 'missing'> {
    const stats = await stat(this.path).catch((error: unknown) => {
      if (codeOf(error) === 'ENOENT') return null;
      throw error;
    });
    if (this.current && !(stats && this.current.is(stats))) await this.retire(this.current);
    if (stats && this.rotated?.file.is(stats)) [this.current, this.rotated] = [this.rotated.file, null];
    await this.drainRotated();
    if (!stats) {
      this.isFirstSight = false;
      return 'missing';
    }

    const file = this.current ?? (await this.open());
    if (file.isDrainedAt(stats) || (await file.drain(this.sink, this.signal)) !== 'truncated') return 'present';
    await this.finishElsewhere(file.cursor);
    if (this.signal.aborted) return 'present';
    file.rewind();
    await file.drain(this.sink, this.signal);
    return 'present';
  }

  async close(): Promise<void> {
    await Promise.allSettled([this.current?.close(), this.rotated?.file.close()]);
  }

  private async open(): Promise<OpenLog> {
    const file = await OpenLog.open(this.path);
    try {
      if (this.saved && !(await file.resume(this.saved))) await this.finishElsewhere(this.saved);
    } catch (error) {
      await file.close();
      throw error;
    }
    file.skipAllBut(this.isFirstSight ? FIRST_SIGHT_BYTES : BACKLOG_BYTES);
    [this.current, this.saved, this.isFirstSight] = [file, null, false];
    return file;
  }

  private async retire(file: OpenLog): Promise<void> {
    await this.drainRotated();
    const older = this.rotated?.file;
    [this.current, this.rotated] = [null, { file, grewAt: uptimeMs() }];
    await older?.close();
  }

  private async drainRotated(): Promise<void> {
    const { rotated } = this;
    if (!rotated) return;
    if ((await rotated.file.drain(this.sink, this.signal)) === 'read') rotated.grewAt = uptimeMs();
    if (uptimeMs() - rotated.grewAt < LATE_WRITES_MS) return;
    this.rotated = null;
    // Should it get its name back, it is not read a second time.
    if (!this.current) this.saved = rotated.file.cursor;
    await rotated.file.close();
  }

  /** Reads the rest from the file's renamed or copied self, if that lies beside it uncompressed. */
  private async finishElsewhere(cursor: Cursor): Promise<void> {
    if (cursor.offset === 0) return;
    const folder = dirname(this.path);
    const stem = parse(this.path).name;
    const names = (await readdir(folder).catch(() => [])).filter(
      (name) => name.startsWith(stem) && name !== basename(this.path) && !/\.(?:gz|bz2|xz|zst|zip)$/.test(name),
    );
    for (const name of names.slice(0, ROTATED_CANDIDATES_MAX)) {
      const file = await OpenLog.open(join(folder, name)).catch(() => null);
      try {
        if (!(await file?.resume(cursor))) continue;
        file?.skipAllBut(BACKLOG_BYTES);
        await file?.drain(this.sink, this.signal);
        return;
      } finally {
        await file?.close();
      }
    }
  }
}
