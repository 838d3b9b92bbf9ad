import { mkdir, rename, rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { Low } from 'lowdb';
import type { Log } from '../contracts/log.js';
import { PRIVATE_FOLDER } from '../sys/private-files.js';
import { messageOf } from '../text/errors.js';
import { makeFolder, NAMES, numbersIn } from './files.js';
import type { Snapshot } from './format.js';
import type { Journal } from './journal.js';
import { SnapshotFiles } from './snapshot.js';

const MIN_SEGMENT_BYTES = 1024 * 1024;
/** Snapshots add at most half as much again to what the journal writes, however large the state is. */
const SEGMENT_TO_SNAPSHOT_RATIO = 2;
const KEPT_OCCASIONS = 3;

/** Takes snapshots and clears away what they replace. The journal is complete without them, so a failure only warns. */
export class Checkpoints {
  readonly #files: SnapshotFiles;
  readonly #db: Low<Snapshot | null>;
  readonly #damagedPaths: string[] = [];

  constructor(
    private readonly dir: string,
    private readonly log: Log,
  ) {
    this.#files = new SnapshotFiles(dir);
    this.#db = new Low<Snapshot | null>(this.#files, null);
  }

  /** The newest snapshot that is whole. */
  async read(): Promise<Snapshot | null> {
    await this.#db.read();
    const snapshot = this.#db.data;
    this.#db.data = null;
    for (const file of this.#files.unreadable) this.log.warn({ file }, 'a snapshot is unreadable and was passed over');
    this.condemn(this.#files.unreadable);
    if (!snapshot || this.#files.hasLatest) return snapshot;
    this.log.warn({}, 'state is rebuilt from the previous snapshot and the journal');
    // It had a successor, whatever it says of itself.
    return { ...snapshot, closed: false };
  }

  /** These files are set aside at the next checkpoint. Until then they are the only copy of what they hold. */
  condemn(paths: readonly string[]): void {
    this.#damagedPaths.push(...paths);
  }

  isDue(journal: Journal): boolean {
    return journal.segmentBytes >= Math.max(MIN_SEGMENT_BYTES, this.#files.latestBytes * SEGMENT_TO_SNAPSHOT_RATIO);
  }

  /** The journal must be durable up to the snapshot. Calls must not overlap. */
  async save(snapshot: Snapshot, journal: Journal): Promise<void> {
    await this.#setDamagedAside();
    try {
      this.#db.data = snapshot;
      await this.#db.write();
      await journal.dropBefore(this.#files.oldestNeededSegment);
    } catch (error) {
      this.log.warn({ error: messageOf(error) }, 'could not take a snapshot; the journal still holds every change');
    } finally {
      this.#db.data = null;
    }
  }

  /** Moves them to `damaged/<n>/` for a person to look at. */
  async #setDamagedAside(): Promise<void> {
    const paths = this.#damagedPaths.splice(0);
    if (paths.length === 0) return;
    try {
      const parent = join(this.dir, NAMES.damaged);
      makeFolder(parent);
      const earlier = numbersIn(parent, '');
      for (const occasion of earlier.slice(0, 1 - KEPT_OCCASIONS)) {
        await rm(join(parent, String(occasion)), { recursive: true, force: true });
      }

      const folder = join(parent, String((earlier.at(-1) ?? 0) + 1));
      await mkdir(folder, PRIVATE_FOLDER);
      for (const path of paths) await rename(path, join(folder, basename(path)));
      this.log.warn({ folder }, 'damaged state files were set aside');
    } catch (error) {
      this.log.warn({ error: messageOf(error) }, 'could not set the damaged state files aside');
    }
  }
}
