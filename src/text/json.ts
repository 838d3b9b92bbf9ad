import { orElse } from './errors.js';

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** The value that `text` spells, or `fallback` if it is not JSON. */
export function jsonIn(text: string, fallback?: unknown): unknown {
  return orElse((): unknown => JSON.parse(text), fallback);
}

/** The fields of the JSON object in `text`. Any other text has none. */
export function jsonFields(text: string): Record<string, unknown> {
  const value = jsonIn(text);
  return isObject(value) ? value : {};
}
