import { constants, type Stats } from 'node:fs';
import { open, type FileHandle } from 'node:fs/promises';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { sha256 } from '../../text/digest.js';

/** The most that is parsed in one turn of the event loop, and so also the longest line. */
const SLICE_BYTES = 64 * 1024;
/** Several slices, because each trip through the thread pool costs about as much as parsing one. */
const READ_BYTES = 1024 * 1024;
const HEAD_BYTES = 1024;
const NEWLINE = 10;

/** A place in a file. The file is known by how it begins, since inodes are reused and rotation may copy it. */
export interface Cursor {
  readonly head: string;
  readonly offset: number;
  readonly midLine: boolean;
}

export interface LineSink {
  /** Whole lines, a byte to a character: all that is read from them is ASCII, so no encoding can be wrong. */
  lines(lines: readonly string[], writtenAtEpochMs: number): void;
  overlong(): void;
}

function digest(bytes: Buffer): string {
  return sha256(bytes).slice(0, 16);
}

/** One open file, whatever becomes of its name. */
export class OpenLog {
  private offset = 0;
  private midLine = false;
  private head: Buffer = Buffer.alloc(0);
  private drained: Stats | null = null;

  private constructor(
    private readonly handle: FileHandle,
    private readonly opened: Stats,
  ) {}

  static async open(path: string): Promise<OpenLog> {
    // Opening a pipe would otherwise wait for a writer.
    const handle = await open(path, constants.O_RDONLY | constants.O_NONBLOCK);
    try {
      const stats = await handle.stat();
      if (!stats.isFile()) throw new Error('it is not a regular file');
      return new OpenLog(handle, stats);
    } catch (error) {
      await handle.close();
      throw error;
    }
  }

  get cursor(): Cursor {
    return { head: digest(this.head.subarray(0, this.offset)), offset: this.offset, midLine: this.midLine };
  }

  is({ dev, ino }: Stats): boolean {
    return dev === this.opened.dev && ino === this.opened.ino;
  }

  isDrainedAt({ size, mtimeMs }: Stats): boolean {
    return size === this.drained?.size && mtimeMs === this.drained.mtimeMs;
  }

  /** Goes to the cursor, unless that belongs to another file. */
  async resume({ head, offset, midLine }: Cursor): Promise<boolean> {
    const own = await this.readHead();
    if (offset > this.opened.size || digest(own.subarray(0, offset)) !== head) return false;
    [this.head, this.offset, this.midLine] = [own, offset, midLine];
    return true;
  }

  skipAllBut(bytes: number): void {
    // From the byte before, so that a line which begins exactly there is kept.
    const from = this.opened.size - bytes - 1;
    if (from > this.offset) [this.offset, this.midLine] = [from, true];
  }

  /** Reads the lines that the file holds now. A file that was truncated is left unread, with its cursor as it was. */
  async drain(sink: LineSink, signal: AbortSignal): Promise<'unchanged' | 'read' | 'truncated'> {
    const stats = await this.handle.stat();
    if (this.isDrainedAt(stats)) return 'unchanged';
    // It may have grown past our offset again since it was truncated.
    const head = await this.readHead();
    const known = this.head.subarray(0, this.offset);
    if (stats.size < this.offset || !head.subarray(0, known.length).equals(known)) return 'truncated';
    this.head = head;

    const buffer = Buffer.allocUnsafe(Math.min(READ_BYTES, stats.size - this.offset));
    while (this.offset < stats.size) {
      const from = this.offset;
      const { bytesRead } = await this.handle.read(buffer, 0, Math.min(buffer.length, stats.size - from), from);
      for (let at = 0; at < bytesRead; at = this.offset - from) {
        if (at > 0) await nextTurn();
        if (signal.aborted) return 'read';
        const end = Math.min(at + SLICE_BYTES, bytesRead);
        this.offset += this.take(buffer.subarray(at, end), sink, stats.mtimeMs);
        if (end === bytesRead) break;
      }
      if (this.offset === from) break;
    }
    this.drained = stats;
    return 'read';
  }

  rewind(): void {
    [this.offset, this.midLine, this.drained] = [0, false, null];
  }

  close(): Promise<void> {
    return this.handle.close();
  }

  /** Gives how many bytes it is done with. A line that has no end yet is read again later. */
  private take(bytes: Buffer, sink: LineSink, writtenAtEpochMs: number): number {
    const end = bytes.lastIndexOf(NEWLINE);
    if (end < 0) {
      if (!this.midLine && bytes.length < SLICE_BYTES) return 0;
      if (!this.midLine) sink.overlong();
      this.midLine = true;
      return bytes.length;
    }
    const start = this.midLine ? bytes.indexOf(NEWLINE) + 1 : 0;
    this.midLine = false;
    if (start < end) sink.lines(bytes.toString('latin1', start, end).split('\n'), writtenAtEpochMs);
    return end + 1;
  }

  private async readHead(): Promise<Buffer> {
    const { buffer, bytesRead } = await this.handle.read(Buffer.alloc(HEAD_BYTES), 0, HEAD_BYTES, 0);
    return buffer.subarray(0, bytesRead);
  }
}
