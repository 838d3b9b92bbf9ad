import { readPart, sidePath, sizeOf, type Part } from './log-read.js';

// A log holds just what its child wrote. Beside each of its files is an index of stamps, which say from which byte on
// the output came at which time.

const FIELD_BYTES = 6;
const STAMP_BYTES = 2 * FIELD_BYTES;
const STAMPS_AT_ONCE = 4096;

export interface Stamp {
  readonly offset: number;
  readonly timeMs: number;
}

export const timesPath = (file: string): string => sidePath(file, 'times');

export function encodeStamp({ offset, timeMs }: Stamp): Buffer {
  const bytes = Buffer.alloc(STAMP_BYTES);
  bytes.writeUIntBE(offset, 0, FIELD_BYTES);
  bytes.writeUIntBE(timeMs, FIELD_BYTES, FIELD_BYTES);
  return bytes;
}

const countStamps = (file: string): number => Math.floor(sizeOf(timesPath(file)) / STAMP_BYTES);

/** Where the next stamp belongs, even if a full disk cut the last one short. */
export const endOfStamps = (file: string): number => countStamps(file) * STAMP_BYTES;

function readStamps(file: string, first: number, count: number): Stamp[] {
  const bytes = readPart(timesPath(file), first * STAMP_BYTES, (first + count) * STAMP_BYTES);
  return Array.from({ length: Math.floor(bytes.length / STAMP_BYTES) }, (_, index) => ({
    offset: bytes.readUIntBE(index * STAMP_BYTES, FIELD_BYTES),
    timeMs: bytes.readUIntBE(index * STAMP_BYTES + FIELD_BYTES, FIELD_BYTES),
  }));
}

export function lastStamp(file: string): Stamp | undefined {
  return readStamps(file, Math.max(0, countStamps(file) - 1), 1)[0];
}

/** The position of the first stamp that passes `test`, which all later ones pass too. */
function search(file: string, test: (stamp: Stamp) => boolean): number {
  let [low, high] = [0, countStamps(file)];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (readStamps(file, middle, 1).every(test)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** The offset of the first output that came at `timeMs` or later; null if none did. */
export function offsetSince(parts: readonly Part[], timeMs: number): number | null {
  for (const { file, start } of parts) {
    const [stamp] = readStamps(
      file,
      search(file, (each) => each.timeMs >= timeMs),
      1,
    );
    if (stamp) return start + stamp.offset;
  }
  return null;
}

/** Cuts a range, or as much of it as is cheap, into stretches of one time each. That is null where nothing says. */
export function stretchesOf(
  parts: readonly Part[],
  from: number,
  to: number,
): { end: number; timeMs: number | null }[] {
  const { file, start, end } = parts.find((part) => from < part.end) ?? { file: '', start: from, end: to };
  const next = search(file, ({ offset }) => start + offset > from);
  const later = readStamps(file, next, STAMPS_AT_ONCE);
  const times = [next > 0 ? readStamps(file, next - 1, 1)[0] : undefined, ...later];
  const ends = [...later.map(({ offset }) => start + offset), ...(later.length < STAMPS_AT_ONCE ? [Infinity] : [])];
  return ends.map((at, index) => ({ end: Math.min(at, end, to), timeMs: times[index]?.timeMs ?? null }));
}
