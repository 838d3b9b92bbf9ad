import { appendFileSync, existsSync, fstatSync, ftruncateSync, mkdirSync, openSync, readSync } from 'node:fs';
import { open, type FileHandle } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { ProcessSettings } from '../../contracts/settings.js';
import { PRIVATE_FILE, PRIVATE_FOLDER, writePrivate } from '../private-files.js';
import { collapse, copyPieces, copyRange, dropPieces, PIECE_SLACK, pushPiece } from './log-pieces.js';
import {
  CHUNK_BYTES,
  LineSplitter,
  openRange,
  readCut,
  readPart,
  sidePath,
  sizeOf,
  startOfLastLines,
} from './log-read.js';

export type LogSettings = ProcessSettings['logs'];

const TAIL_LINES = 40;
const TAIL_LINE_BYTES = 4096;
const TAIL_SCAN_BYTES = 4 * 1024 * 1024;
const HEAD_BYTES = 4096;
const CATCH_UP_ROUNDS = 4;
/** The most that is copied without yielding, just before a truncation. */
const LAST_COPY_BYTES = 1024 * 1024;

/** One target's log. Its child holds the file open, so rotation copies the front away and then cuts it off. */
export class LogFile {
  #liveStart: number;
  #piecesEnd: number;
  /** A cut that another process is making: the file shows that it has happened before we are told. */
  #pending: { readonly bytes: number; readonly size: number; readonly head: Buffer } | null = null;

  constructor(readonly path: string) {
    this.#liveStart = this.#piecesEnd = readCut(path).cutBytes;
  }

  /** A child with no log is better than no child, so a failure is only reported. */
  openForAppend(report: (error: unknown) => void): number | 'ignore' {
    try {
      if (!existsSync(dirname(this.path))) mkdirSync(dirname(this.path), { recursive: true, mode: PRIVATE_FOLDER });
      return openSync(this.path, 'a', PRIVATE_FILE);
    } catch (error) {
      report(error);
      return 'ignore';
    }
  }

  /** The offset of the next byte to be written. */
  end(): number {
    return this.#steadily(() => this.#liveStart + sizeOf(this.path));
  }

  /** The last lines between two offsets. */
  tail(from: number, to: number): string[] {
    return this.#steadily(() => {
      const { oldest, read } = openRange(this.path, { liveStart: this.#liveStart, piecesEnd: this.#piecesEnd });
      // An end before the start means that somebody else truncated the file.
      const floor = Math.max(from > to ? this.#liveStart : from, oldest, to - TAIL_SCAN_BYTES);
      const splitter = new LineSplitter(TAIL_LINE_BYTES);
      const lines: string[] = [];
      for (let at = startOfLastLines(read, floor, to, TAIL_LINES); at < to; at += CHUNK_BYTES)
        lines.push(...splitter.push(read(at, Math.min(to, at + CHUNK_BYTES))));
      return [...lines, ...splitter.flush()].slice(-TAIL_LINES);
    });
  }

  /** Rotates if the log is too large. If the copy fails, as on a full disk, it still cuts, and then rejects. */
  async rotate(settings: LogSettings): Promise<void> {
    if (sizeOf(this.path) <= settings.maxBytes) return;
    const file = await open(this.path, 'r+');
    try {
      const { size, blksize } = await file.stat();
      // Only whole blocks can be collapsed, and not the last one.
      const bytes = Math.floor((size - 1) / blksize) * blksize;
      if (bytes > 0) await this.#rotate(file, bytes, { ...settings, maxBytes: Math.max(settings.maxBytes, blksize) });
    } finally {
      await file.close();
    }
  }

  async #rotate(file: FileHandle, bytes: number, settings: LogSettings): Promise<void> {
    await this.#note(' cutting');
    let copied = false;
    try {
      await this.#archive(file, 0, bytes, settings);
      copied = true;
    } finally {
      try {
        // Pieces that do not join up with the live file would be read as if they did.
        if (!copied || settings.keep === 0) dropPieces(this.path, 0);
        if (!(await this.#collapse(bytes))) await this.#truncate(file, bytes, copied ? settings : null);
      } finally {
        this.#piecesEnd = this.#liveStart;
        await this.#note('');
      }
    }
  }

  #archive(file: FileHandle, from: number, to: number, settings: LogSettings): Promise<void> {
    return copyPieces(file, this.path, { from, to, ...settings }, (piece, end) => {
      pushPiece(this.path, piece, settings.keep);
      this.#piecesEnd = this.#liveStart + end;
    });
  }

  async #collapse(bytes: number): Promise<boolean> {
    const before = this.#liveStart;
    this.#pending = { bytes, size: sizeOf(this.path), head: readPart(this.path, 0, HEAD_BYTES) };
    const collapsed = await collapse(this.path, bytes).catch(() => false);
    this.#noticeCut();
    this.#pending = null;
    if (collapsed) this.#liveStart = before + bytes;
    return this.#liveStart !== before;
  }

  /** Catches up with the writer, then copies the rest and truncates back to back. A write between the two is lost. */
  async #truncate(file: FileHandle, copiedTo: number, settings: LogSettings | null): Promise<void> {
    const newest = `${this.path}.1`;
    const sizeNow = (): number => fstatSync(file.fd).size;
    let size = sizeNow();
    try {
      if (!settings?.keep) return;
      let from = copiedTo;
      for (let round = 0; round < CATCH_UP_ROUNDS && size - from > CHUNK_BYTES; round++) {
        const fits = sizeOf(newest) + size - from <= settings.maxBytes * PIECE_SLACK;
        await (fits ? copyRange(file, from, size, newest, 'a') : this.#archive(file, from, size, settings));
        this.#piecesEnd = this.#liveStart + size;
        [from, size] = [size, sizeNow()];
      }
      const rest = Buffer.allocUnsafe(Math.min(LAST_COPY_BYTES, Math.max(settings.maxBytes, 2 * CHUNK_BYTES)));
      const length = readSync(file.fd, rest, 0, rest.length, from);
      ftruncateSync(file.fd);
      this.#liveStart += from + length;
      size = 0;
      appendFileSync(newest, rest.subarray(0, length), { mode: PRIVATE_FILE });
    } finally {
      if (size > 0) ftruncateSync(file.fd);
      this.#liveStart += size;
    }
  }

  /** Tells readers in other processes. Without it they take the cut for a truncation, which they survive. */
  async #note(state: string): Promise<void> {
    await writePrivate(sidePath(this.path, 'cut'), `${this.#liveStart}${state}\n`).catch(() => undefined);
  }

  #steadily<T>(read: () => T): T {
    this.#noticeCut();
    const result = read();
    return this.#noticeCut() ? read() : result;
  }

  #noticeCut(): boolean {
    if (!this.#pending) return false;
    const { bytes, size, head } = this.#pending;
    if (sizeOf(this.path) >= size && readPart(this.path, 0, HEAD_BYTES).equals(head)) return false;
    this.#liveStart += bytes;
    this.#pending = null;
    return true;
  }
}
