import { z } from 'zod';
import { closest } from '../contracts/suggest.js';
import { formatPath, type KeyPath } from './problems.js';

const ANY_NAME = '<name>';

/** The path of every key that a schema knows. List indexes are left out. */
export function keysOf(schema: z.core.$ZodType, path: string[]): string[][] {
  if (schema instanceof z.ZodObject) {
    const shape: z.ZodRawShape = schema.shape;
    return Object.entries(shape).flatMap(([key, inner]) => [[...path, key], ...keysOf(inner, [...path, key])]);
  }
  if (schema instanceof z.ZodRecord) return keysOf(schema.valueType, [...path, ANY_NAME]);
  if (schema instanceof z.ZodUnion) return schema.options.flatMap((option) => keysOf(option, path));
  if (schema instanceof z.ZodPipe) return [...keysOf(schema.in, path), ...keysOf(schema.out, path)];
  const wraps = schema instanceof z.ZodOptional || schema instanceof z.ZodNullable || schema instanceof z.ZodArray;
  return wraps ? keysOf(schema.unwrap(), path) : [];
}

/** What to say of `key`, which the map at `parent` does not have. */
export function explainUnknownKey(knownKeys: readonly string[][], parent: KeyPath, key: string): string {
  if (key.includes('\u00a0')) return 'unknown key; it has a no-break space, which does not indent';
  if (/^\/[/*]/.test(key)) return 'unknown key; a comment starts with #, in JSON too';
  const here = parent.filter((part) => typeof part === 'string');
  const sharedDepth = (known: string[]): number => {
    const differs = here.findIndex((part, at) => known[at] !== part && known[at] !== ANY_NAME);
    return differs === -1 ? here.length : differs;
  };
  const siblings = knownKeys
    .filter((known) => known.length === here.length + 1 && sharedDepth(known) === here.length)
    .flatMap((known) => known.slice(-1));
  const homes = knownKeys.filter((known) => known.at(-1) === key);
  const nearest = Math.max(...homes.map(sharedDepth));
  const places = homes
    .filter((home) => sharedDepth(home) === nearest)
    .map((home) => [...here.slice(0, nearest), ...home.slice(nearest)].slice(0, home.length - 1))
    .map((home) => (home.length === 0 ? 'at the top level' : `under ${formatPath(home)}`));

  const match = closest(key, siblings) ?? siblings.find((known) => known.length > 2 && key.startsWith(known));
  const guess = match === undefined ? '' : `; did you mean "${match}"?`;
  if (places.length > 0) return `unknown key here; it belongs ${places.join(' or ')}${guess}`;
  if (key.includes(':')) return 'unknown key; a colon needs a space after it';
  return `unknown key${guess || `; expected one of ${siblings.join(', ')}`}`;
}
