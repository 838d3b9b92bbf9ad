import { randomUUID } from 'node:crypto';
import { closeSync, mkdirSync, openSync, readSync, rmSync, writeFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { PRIVATE_FILE, PRIVATE_FOLDER } from '../../../sys/private-files.js';

const PIECE_BYTES = 64 * 1024;
/** Over all requests. */
const ON_DISK_MAX_BYTES = 2 ** 30;

let allOnDiskBytes = 0;

/**
 * Takes in the body of a held request. A client's hang-up comes behind its body, so with that left unread, a request that
 * was given up would be delivered. The start stays in memory, and the rest goes to a file that has no name.
 */
export class Spool {
  private readonly start: Buffer[] = [];
  private startBytes = 0;
  private file: number | null = null;
  private onDiskBytes = 0;

  constructor(
    private readonly request: IncomingMessage,
    private readonly folder: string,
    private readonly onNoRoom: () => void,
  ) {
    request.on('data', this.take);
  }

  /** The whole body: what was taken in, and then the rest as it comes. */
  replay(): Readable {
    this.request.off('data', this.take).pause();
    return Readable.from(this.pieces(), { objectMode: false });
  }

  discard(): void {
    this.request.off('data', this.take);
    if (this.file !== null) closeSync(this.file);
    allOnDiskBytes -= this.onDiskBytes;
    this.file = null;
    this.onDiskBytes = 0;
  }

  private readonly take = (chunk: Buffer): void => {
    if (this.startBytes < PIECE_BYTES) {
      this.start.push(chunk);
      this.startBytes += chunk.length;
    } else if (!this.store(chunk)) {
      this.onNoRoom();
    }
  };

  private store(chunk: Buffer): boolean {
    if (allOnDiskBytes + chunk.length > ON_DISK_MAX_BYTES) return false;
    try {
      if (this.file === null) {
        const path = join(this.folder, `${randomUUID()}.body`);
        mkdirSync(this.folder, { recursive: true, mode: PRIVATE_FOLDER });
        this.file = openSync(path, 'wx+', PRIVATE_FILE);
        rmSync(path);
      }
      writeFileSync(this.file, chunk);
    } catch {
      return false;
    }
    this.onDiskBytes += chunk.length;
    allOnDiskBytes += chunk.length;
    return true;
  }

  private async *pieces(): AsyncGenerator<Buffer> {
    yield* this.start;
    for (let at = 0; this.file !== null && at < this.onDiskBytes; at += PIECE_BYTES) {
      const piece = Buffer.allocUnsafe(PIECE_BYTES);
      yield piece.subarray(0, readSync(this.file, piece, 0, PIECE_BYTES, at));
    }
    this.discard();
    if (!this.request.readableEnded) yield* this.request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>;
  }
}
