import {
  appendFileSync,
  closeSync,
  constants,
  copyFileSync,
  existsSync,
  fstatSync,
  ftruncateSync,
  mkdirSync,
  openSync,
  readSync,
  renameSync,
  rmSync,
  truncateSync,
  writeSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { logEnd, pieceOf, readCut, readPart, sidePath, sizeOf } from '../../../sys/logs/log-read.js';
import { encodeStamp, endOfStamps, lastStamp, timesPath } from '../../../sys/logs/log-times.js';
import { PRIVATE_FILE, PRIVATE_FOLDER, writePrivateSync } from '../../../sys/private-files.js';
import { bytesOf, failure, libc, openPipe, tryLock } from '../../../sys/processes/libc.js';
import { codeOf, ifPossible } from '../../../text/errors.js';
import type { LogSettings } from './protocol.js';

const NO_WAIT = 2;
const COLLAPSE_RANGE = 8;
const NEWLINE = 0x0a;
const CHUNK_BYTES = 1024 * 1024;
/** How far a piece may pass its limit, to end with a whole line. */
const LINE_SLACK_BYTES = 64 * 1024;
const STAMP_EVERY_MS = 10;
const RETRY_NOTE_MS = 1000;
const OPEN_FLAGS = constants.O_RDWR | constants.O_CREAT | constants.O_NONBLOCK;

const scratch = Buffer.allocUnsafeSlow(64 * 1024);
const peephole = openPipe(constants.O_NONBLOCK);

/** How many bytes were taken from the pipe. `empty` has none for now, and `closed` has no writer left. */
export type Moved = number | 'empty' | 'closed';

/** What a call that does not wait gave. Null if it failed for another reason. */
function movedBy(result: number): Moved | null {
  if (result >= 0) return result === 0 ? 'closed' : result;
  return failure().code === 'EAGAIN' ? 'empty' : null;
}

/**
 * One target's log. The file is opened for each write, so one that was moved or deleted is simply made again. The kernel
 * moves the bytes from the pipe to the file, so a shim that is killed has none in hand.
 */
export class LogWriter {
  /** The size of the file as we left it; any other means that somebody else has changed it. */
  #size = -1;
  #stampedAt = 0;
  #dropped: { bytes: number; cause: string; retry: NodeJS.Timeout } | null = null;

  constructor(
    readonly path: string,
    public settings: LogSettings,
    private readonly onTrouble: (consequence: string, error: unknown) => void,
  ) {}

  /** The offset of the next byte to be written. */
  end(): number {
    return logEnd(this.path);
  }

  /** Makes the file, so that `remedyd logs` knows the target before it has printed anything. */
  create(): void {
    try {
      closeSync(this.#open());
    } catch (error) {
      this.onTrouble('cannot write a log, so output is dropped until it can', error);
    }
  }

  /** It always makes room in the pipe, at worst by dropping bytes, unless another shim is writing at this moment. */
  takeFrom(pipe: number): Moved {
    const waiting = movedBy(libc.tee(pipe, peephole.write, 1, NO_WAIT)) ?? 'empty';
    if (typeof waiting !== 'number') return waiting;
    readSync(peephole.read, scratch);
    try {
      return this.#withFile((file, size) => this.#move(pipe, file, size)) ?? 'empty';
    } catch (error) {
      const taken = readOrWait(pipe);
      if (typeof taken === 'number') this.#drop(taken, error);
      return taken;
    }
  }

  /** For a child that holds the file open itself: the front is copied away, and then cut off. */
  trimInPlace(): void {
    if (sizeOf(this.path) <= this.settings.maxBytes) return;
    this.#withFile((file, size) => {
      const { blksize } = fstatSync(file);
      this.#rotate((piece) => {
        // Only whole blocks can be collapsed, and not the last one. That is atomic for the writer.
        const bytes = Math.floor((size - 1) / blksize) * blksize;
        ifPossible(() => copyFileSync(this.path, piece));
        if (bytes > 0 && libc.fallocate(file, COLLAPSE_RANGE, 0, bytes) === 0) {
          ifPossible(() => truncateSync(piece, bytes));
          return bytes;
        }
        const rest = readPart(this.path, Math.max(size, sizeOf(piece)), Infinity);
        ftruncateSync(file);
        ifPossible(() => appendFileSync(piece, rest));
        return Math.max(size, sizeOf(piece));
      });
    });
  }

  #open(): number {
    // Not its parents: a state folder that was removed must not come back without its lock.
    if (!existsSync(dirname(this.path))) mkdirSync(dirname(this.path), PRIVATE_FOLDER);
    return openSync(this.path, OPEN_FLAGS, PRIVATE_FILE);
  }

  #withFile<T>(work: (file: number, size: number) => T): T | null {
    const file = this.#open();
    try {
      if (!tryLock(file)) return null;
      let { size } = fstatSync(file);
      if (size !== this.#size) this.#dropStaleTimes(size);
      if (this.#dropped) size += this.#noteDropped(file, size);
      this.#size = size;
      return work(file, size);
    } finally {
      closeSync(file);
    }
  }

  #move(pipe: number, file: number, size: number): Moved {
    const { maxBytes } = this.settings;
    let count = Math.min(CHUNK_BYTES, maxBytes - size - sizeOf(timesPath(this.path)));
    if (count <= 0) {
      const newline = peek(pipe, scratch.length).indexOf(NEWLINE);
      const endsLine = readSync(file, scratch, 0, 1, Math.max(0, size - 1)) === 1 && scratch[0] === NEWLINE;
      if (endsLine || size >= maxBytes + LINE_SLACK_BYTES) {
        this.#rotate((piece) => (renameSync(this.path, piece), size));
        return 0;
      }
      count = newline < 0 ? scratch.length : newline + 1;
    }
    // First, so that no reader finds a line without its time.
    this.#stamp(size);
    const offset = bytesOf(BigUint64Array.of(BigInt(size)));
    const moved = movedBy(libc.splice(pipe, null, file, offset, count, NO_WAIT)) ?? this.#copy(pipe, file, size);
    if (typeof moved === 'number') this.#size += moved;
    return moved;
  }

  /** The disk is full, or the file system takes nothing straight from a pipe. */
  #copy(pipe: number, file: number, size: number): Moved {
    const taken = readOrWait(pipe);
    if (typeof taken !== 'number') return taken;
    let written = 0;
    try {
      while (written < taken) written += writeSync(file, scratch, written, taken - written, size + written);
    } catch (error) {
      this.#drop(taken - written, error);
    }
    return taken;
  }

  #stamp(offset: number): void {
    const timeMs = Date.now();
    if (offset > 0 && Math.abs(timeMs - this.#stampedAt) < STAMP_EVERY_MS) return;
    this.#stampedAt = timeMs;
    ifPossible(() => {
      const index = openSync(timesPath(this.path), OPEN_FLAGS, PRIVATE_FILE);
      ifPossible(() => writeSync(index, encodeStamp({ offset, timeMs }), 0, undefined, endOfStamps(this.path)));
      closeSync(index);
    });
  }

  #dropStaleTimes(size: number): void {
    if ((lastStamp(this.path)?.offset ?? -1) >= size) rmSync(timesPath(this.path), { force: true });
  }

  #drop(bytes: number, error: unknown): void {
    if (!this.#dropped) this.onTrouble('cannot write a log, so output is dropped until it can', error);
    // A child that has gone quiet must not leave the gap unexplained.
    const note = (): void => ifPossible(() => this.#withFile(() => undefined));
    this.#dropped ??= { bytes: 0, cause: codeOf(error) ?? 'unknown', retry: setInterval(note, RETRY_NOTE_MS).unref() };
    this.#dropped.bytes += bytes;
  }

  /** It throws while the disk is still full. */
  #noteDropped(file: number, size: number): number {
    const { bytes = 0, cause = '', retry } = this.#dropped ?? {};
    const midLine = size > 0 && readPart(this.path, size - 1, size)[0] !== NEWLINE;
    const words = `remedyd: ${bytes} bytes of output were dropped, as the log could not be written (${cause})`;
    const note = Buffer.from(`${midLine ? '\n' : ''}${words}\n`);
    if (writeSync(file, note, 0, note.length, size) < note.length) {
      ftruncateSync(file, size);
      throw new Error('the disk is full');
    }
    clearInterval(retry);
    this.#dropped = null;
    this.#stamp(size);
    return note.length;
  }

  /** Shifts the pieces along. `cut` makes the newest from the live file, and gives how many bytes it took. */
  #rotate(cut: (piece: string) => number): void {
    const { path, settings } = this;
    let { cutBytes } = readCut(path);
    // Without this word, readers take the cut for a truncation, which they survive.
    const tellReaders = (state: string): void =>
      ifPossible(() => writePrivateSync(sidePath(path, 'cut'), `${cutBytes}${state}\n`, { sync: false }));
    const shift = (from: string, to: string): void =>
      existsSync(from) ? renameSync(from, to) : rmSync(to, { force: true });
    tellReaders(' cutting');
    try {
      let count = 0;
      while (existsSync(pieceOf(path, count + 1))) count++;
      for (let piece = count; piece >= 0; piece--) {
        if (piece > 0) shift(pieceOf(path, piece), pieceOf(path, piece + 1));
        shift(timesPath(pieceOf(path, piece)), timesPath(pieceOf(path, piece + 1)));
      }
      cutBytes += cut(pieceOf(path, 1));
      for (let piece = count + 1; piece > settings.keep; piece--)
        for (const file of [pieceOf(path, piece), timesPath(pieceOf(path, piece))]) rmSync(file, { force: true });
    } finally {
      tellReaders('');
    }
  }
}

/** The next bytes of a pipe that has some, which stay in it. */
function peek(pipe: number, bytes: number): Buffer {
  return scratch.subarray(0, libc.tee(pipe, peephole.write, bytes, NO_WAIT) > 0 ? readSync(peephole.read, scratch) : 0);
}

function readOrWait(pipe: number): Moved {
  try {
    return readSync(pipe, scratch) || 'closed';
  } catch {
    return 'empty';
  }
}
