import { crc32 } from 'node:zlib';
import { UserError } from '../text/errors.js';
import { jsonFields, jsonIn } from '../text/json.js';

export const FORMAT_VERSION = 2;

const NEWLINE = 0x0a;
const TRAILER_BYTES = trailer(0).length;
const LEADING_VERSION = /^\s*\{\s*"version"\s*:\s*(\d+)\s*[,}]/;

export interface ClockReading {
  readonly bootId: string;
  readonly offsetMs: number;
  readonly nowMs: number;
}

/** What every journal entry and snapshot says about the state as a whole. */
export interface Head {
  readonly seq: number;
  readonly epoch: string;
  readonly damage: string | null;
  readonly clock: ClockReading;
}

/** A record, with the sequence number of its last change. */
export interface Row {
  readonly key: string;
  readonly seq: number;
  readonly record: object;
}

/** Rows are lists because an object would reorder keys that look like numbers. */
export type Image = Readonly<Record<string, readonly Row[]>>;

export type Change = { readonly table: string; readonly key: string } & (
  | { readonly op: 'insert'; readonly record: object }
  | { readonly op: 'patch'; readonly base: number; readonly set: object; readonly unset: readonly string[] }
  | { readonly op: 'delete' }
);

export interface JournalEntry extends Head {
  /** The whole state before `changes`. An entry that has it depends on no earlier one. */
  readonly tables?: Image;
  readonly changes: readonly Change[];
}

export interface Snapshot extends Head {
  /** The first journal segment with later entries. */
  readonly segment: number;
  /** Taken as the store closed, so that nothing came after it. */
  readonly closed: boolean;
  readonly tables: Image;
}

/** The start of a sealed line: a JSON object with its version first, still open for more fields. */
export function opening(fields: object): string {
  return JSON.stringify({ version: FORMAT_VERSION, ...fields }).slice(0, -1);
}

/** The end of a sealed line, given the checksum of all that precedes it. */
export function trailer(checksum: number): string {
  return `,"crc":"${checksum.toString(16).padStart(8, '0')}"}\n`;
}

export function seal(fields: object): Buffer {
  const body = opening(fields);
  return Buffer.from(body + trailer(crc32(body)));
}

/** The value of a sealed line, or undefined if it is cut or garbled. A line counts only with its newline. */
export function unseal(line: Buffer): unknown {
  const bodyBytes = line.length - TRAILER_BYTES;
  if (bodyBytes <= 0 || line.toString('utf8', bodyBytes) !== trailer(crc32(line.subarray(0, bodyBytes)))) {
    return undefined;
  }
  return jsonIn(line.toString());
}

/** Like `unseal`, but refuses a newer format. The version is read first: that format may have another checksum. */
export function decode(line: Buffer, path: string): unknown {
  const version = versionOf(line);
  if (version > FORMAT_VERSION) {
    throw new UserError(
      `${path} has state format ${version} and this remedyd reads up to ${FORMAT_VERSION}: upgrade remedyd, or use another state folder`,
    );
  }
  // The formats differ only in their records, which the store does not look into.
  return version > 0 ? unseal(line) : undefined;
}

/** Each line with its newline, and last whatever follows the final one. */
export function* linesOf(content: Buffer): Generator<Buffer> {
  for (let start = 0; start < content.length;) {
    const end = content.indexOf(NEWLINE, start) + 1 || content.length;
    yield content.subarray(start, end);
    start = end;
  }
}

function versionOf(line: Buffer): number {
  const leading = LEADING_VERSION.exec(line.toString('latin1', 0, 64));
  if (leading) return Number(leading[1]);
  const { version } = jsonFields(line.toString());
  return typeof version === 'number' ? version : 0;
}
