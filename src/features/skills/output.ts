import type { Json, JsonObject } from '../../contracts/skill.js';
import type { Redactor } from '../../text/redactor.js';

export const OUTPUT_MAX_BYTES = 16 * 1024;
const DEPTH_MAX = 16;
const TEXT_MAX_CHARS = 1000;
const SECRET_KEY = /(password|passwd|secret|token|(api|access|private)[_-]?key)$/i;

/** A step's output as it may be stored and shown, or null if there is too much of it. */
export function cleanOutput(output: JsonObject, redactor: Redactor): JsonObject | null {
  const clean = (value: Json, depth: number): Json => {
    if (typeof value === 'string') return redactor.clean(value, TEXT_MAX_CHARS);
    if (typeof value !== 'object' || value === null) return value;
    if (depth >= DEPTH_MAX) return '…';
    if (Array.isArray(value)) return value.map((item: Json) => clean(item, depth + 1));
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [
        redactor.clean(key),
        typeof item === 'string' && SECRET_KEY.test(key) ? '[redacted]' : clean(item, depth + 1),
      ]),
    );
  };
  const cleaned = clean(output, 0) as JsonObject;
  return Buffer.byteLength(JSON.stringify(cleaned)) > OUTPUT_MAX_BYTES ? null : cleaned;
}
