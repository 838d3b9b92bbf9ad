import { setImmediate as nextTurn, setTimeout as delay } from 'node:timers/promises';
import { CHUNK_BYTES, LineSplitter, openRange, readCut, sizeOf, startOfLastLines } from './log-read.js';

export { logPath } from './log-read.js';

const POLL_MS = 100;
const MAX_LINE_BYTES = 16 * 1024;
const MAX_SCAN_BYTES = 256 * 1024 * 1024;
const ANCHOR_BYTES = 64;

export interface FollowOptions {
  readonly lines: number;
  readonly follow: boolean;
  readonly signal?: AbortSignal | undefined;
}

interface Cursor {
  readonly offset: number;
  /** The bytes just before the offset. If they change, somebody else has truncated or replaced the file. */
  readonly anchor: Buffer;
}

interface Step {
  readonly cursor: Cursor;
  readonly chunk: Buffer;
  /** The chunk does not continue the one before. */
  readonly jumped: boolean;
  readonly end: number;
}

/** Reads the next chunk, or gives null while a rotation is moving the bytes. */
function step(path: string, cursor: Cursor | null, lines: number): Step | null {
  const { cutBytes, cutting } = readCut(path);
  if (cutting) return null;
  const { oldest, read } = openRange(path, { liveStart: cutBytes, piecesEnd: cutBytes });
  const end = cutBytes + sizeOf(path);
  const anchorAt = (offset: number): Buffer => read(Math.max(oldest, offset - ANCHOR_BYTES), offset);

  let from: number;
  let replaced = false;
  if (cursor) {
    const kept = read(cursor.offset - cursor.anchor.length, cursor.offset);
    const intact = kept.equals(cursor.anchor.subarray(cursor.anchor.length - kept.length));
    replaced = cursor.offset > end || !intact;
    from = replaced ? cutBytes : Math.max(oldest, cursor.offset);
  } else {
    from = startOfLastLines(read, Math.max(oldest, end - MAX_SCAN_BYTES), end, lines);
  }
  const chunk = read(from, Math.min(end, from + CHUNK_BYTES));
  const next = { offset: from + chunk.length, anchor: anchorAt(from + chunk.length) };

  const after = readCut(path);
  if (after.cutting || after.cutBytes !== cutBytes) return null;
  return { cursor: next, chunk, jumped: replaced || from !== cursor?.offset, end };
}

/** The last `lines` lines of a log and then, with `follow`, each new one until `signal` aborts. Lines are raw. */
export async function* followLog(path: string, { lines, follow, signal }: FollowOptions): AsyncIterable<string> {
  const splitter = new LineSplitter(MAX_LINE_BYTES);
  let cursor: Cursor | null = null;
  let firstEnd: number | undefined;
  while (!signal?.aborted) {
    const next = step(path, cursor, lines);
    if (next) {
      cursor = next.cursor;
      firstEnd ??= next.end;
      if (next.jumped) yield* splitter.flush();
      yield* splitter.push(next.chunk);
      if (!follow && (next.chunk.length === 0 || cursor.offset >= firstEnd)) break;
    }
    await (next?.chunk.length ? nextTurn() : delay(POLL_MS, undefined, { signal }).catch(() => undefined));
  }
  yield* splitter.flush();
}
