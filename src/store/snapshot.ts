import { statSync } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import type { Adapter } from 'lowdb';
import { PRIVATE_FILE, stage, syncPath } from '../sys/private-files.js';
import { codeOf } from '../text/errors.js';
import { NAMES, readStateFile } from './files.js';
import { decode, opening, trailer, type Snapshot } from './format.js';

/** How much is serialised in one turn of the event loop, and so how long a restart can be kept waiting. */
const CHUNK_CHARS = 64 * 1024;

/** A lowdb adapter that syncs, checksums, and keeps the snapshot before the latest to fall back on. */
export class SnapshotFiles implements Adapter<Snapshot | null> {
  /** The files that `read` found empty, cut or garbled. */
  readonly unreadable: string[] = [];
  latestBytes = 0;
  /** The journal is needed from here on, to rebuild the latest snapshot from the previous one. */
  oldestNeededSegment = 0;
  readonly #latestPath: string;
  readonly #previousPath: string;
  #latestSegment: number | undefined;

  constructor(private readonly dir: string) {
    this.#latestPath = join(dir, NAMES.snapshot);
    this.#previousPath = join(dir, NAMES.previousSnapshot);
  }

  get hasLatest(): boolean {
    return this.#latestSegment !== undefined;
  }

  read(): Promise<Snapshot | null> {
    const latest = this.#readOne(this.#latestPath);
    const previous = this.#readOne(this.#previousPath);
    this.#latestSegment = latest?.segment;
    this.oldestNeededSegment = previous?.segment ?? 0;
    return Promise.resolve(latest ?? previous);
  }

  async write(snapshot: Snapshot | null): Promise<void> {
    if (!snapshot) return;
    const temporary = await stage(this.#latestPath, sealed(chunksOf(snapshot)), { mode: PRIVATE_FILE, sync: true });
    try {
      const bytes = statSync(temporary).size;
      await this.#demoteLatest();
      await rename(temporary, this.#latestPath);
      this.#latestSegment = snapshot.segment;
      this.latestBytes = bytes;
    } catch (error) {
      await rm(temporary, { force: true });
      throw error;
    }
    await syncPath(this.dir);
  }

  #readOne(path: string): Snapshot | null {
    const content = readStateFile(path);
    if (!content) return null;
    const snapshot = decode(content, path) as Snapshot | undefined;
    if (!snapshot) this.unreadable.push(path);
    return snapshot ?? null;
  }

  /** An unreadable latest snapshot never replaces a good previous one. */
  async #demoteLatest(): Promise<void> {
    const segment = this.#latestSegment;
    if (segment === undefined) return;
    try {
      await rename(this.#latestPath, this.#previousPath);
      this.oldestNeededSegment = segment;
    } catch (error) {
      if (codeOf(error) !== 'ENOENT') throw error;
    }
    this.#latestSegment = undefined;
  }
}

function* sealed(chunks: Iterable<string>): Generator<string> {
  let checksum = 0;
  for (const chunk of chunks) {
    checksum = crc32(chunk, checksum);
    yield chunk;
  }
  yield trailer(checksum);
}

function* chunksOf({ tables, ...head }: Snapshot): Generator<string> {
  let chunk = `${opening(head)},"tables":{`;
  for (const [tableIndex, [name, rows]] of Object.entries(tables).entries()) {
    chunk += `${tableIndex === 0 ? '' : ','}${JSON.stringify(name)}:[`;
    for (const [rowIndex, row] of rows.entries()) {
      chunk += `${rowIndex === 0 ? '' : ','}${JSON.stringify(row)}`;
      if (chunk.length < CHUNK_CHARS) continue;
      yield chunk;
      chunk = '';
    }
    chunk += ']';
  }
  yield `${chunk}}`;
}
