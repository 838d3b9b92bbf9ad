import type { z } from 'zod';
import { messageOf } from '../text/errors.js';
import { MESSAGE_MAX_BYTES, MESSAGE_MAX_DEPTH, type RejectionReason } from './messages.js';

export interface Refusal {
  readonly ok: false;
  readonly reason: RejectionReason;
  /** It may quote the message, so it is outside text. */
  readonly detail: string;
}

export type Decoded<Message> = { readonly ok: true; readonly message: Message } | Refusal;

export function refuse(reason: RejectionReason, detail: string): Refusal {
  return { ok: false, reason, detail };
}

export interface Limits {
  readonly bytes: number;
  /** The longest list that it may hold, and what that is a list of. No other list or object may be longer. */
  readonly longest?: { readonly max: number; readonly of: string };
}

/** The time that JSON.parse takes goes by the number of values far more than by their size. */
const VALUES_MAX = 250_000;
const [QUOTE, BACKSLASH, COMMA, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('"\\,[]{}');

/** Finds the limit that a JSON text breaks, in one pass that builds nothing. Its syntax is left to the parser. */
function excessIn(body: Uint8Array, { bytes, longest }: Limits): Refusal | null {
  const over = (limit: string): Refusal => refuse('too-large', `the message is over the limit of ${limit}`);
  if (body.length > bytes) return over(`${bytes / 1024} KiB`);
  /** The count so far of each list or object around the present one. */
  const outer: number[] = [];
  let entries = 1;
  let values = 1;
  for (let at = 0; at < body.length; at++) {
    const byte = body[at];
    if (byte === QUOTE) {
      for (at++; at < body.length && body[at] !== QUOTE; at++) if (body[at] === BACKSLASH) at++;
    } else if (byte === OPEN_LIST || byte === OPEN_OBJECT) {
      if (outer.push(entries) > MESSAGE_MAX_DEPTH)
        return refuse('too-deep', `the message is nested deeper than the limit of ${MESSAGE_MAX_DEPTH} levels`);
      entries = 1;
      values += 1;
    } else if (byte === CLOSE_LIST || byte === CLOSE_OBJECT) {
      entries = outer.pop() ?? 1;
    } else if (byte === COMMA) {
      if (longest && ++entries > longest.max) return over(`${longest.max} ${longest.of}, or of as many other entries`);
      values += 1;
    }
    if (values > VALUES_MAX) return over(`${VALUES_MAX} values`);
  }
  return null;
}

const utf8 = new TextDecoder();

/** Reads a message from the wire, or names what is wrong with it. */
export function decode<Message>(schema: z.ZodType<Message>, body: Uint8Array, limits?: Limits): Decoded<Message> {
  const parsed = parseJson(body, limits);
  return parsed.ok ? check(schema, parsed.message) : parsed;
}

export function parseJson(body: Uint8Array, limits: Limits = { bytes: MESSAGE_MAX_BYTES }): Decoded<unknown> {
  const excess = excessIn(body, limits);
  if (excess) return excess;
  try {
    return { ok: true, message: JSON.parse(utf8.decode(body)) };
  } catch (error) {
    // V8 quotes ten characters from the middle of the text, which could be a piece of a secret.
    return refuse('malformed', `the message is not JSON: ${messageOf(error).replace(/, (\.\.\.)?".*$/s, '')}`);
  }
}

export function check<Message>(schema: z.ZodType<Message>, value: unknown): Decoded<Message> {
  const parsed = schema.safeParse(value);
  if (parsed.success) return { ok: true, message: parsed.data };
  const problems = parsed.error.issues.slice(0, 3).map(({ path, message }) => {
    const missing = message.endsWith('received undefined');
    return `${path.join('.') || 'the message'}: ${missing ? 'is required' : message.replace(/^Invalid \w+: /, '')}`;
  });
  return refuse('invalid', problems.join('; '));
}
