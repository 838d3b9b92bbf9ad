import { isObject } from '../text/json.js';

/** The whole vocabulary of a transform, and what it means. It imports nothing, because the proxy runs it too. */

export const PRIMITIVES = ['string', 'number', 'integer', 'boolean'] as const;
export type Primitive = (typeof PRIMITIVES)[number];

/**
 * Paths are JSON Pointers. A segment names an own key of an object, and `*` stands for every element of an array: there
 * are no indexes. The two paths of a copy are the same up to their last `*`, so it stays within one element.
 */
export type Operation = { op: 'copy'; from: string; to: string } | { op: 'coerce'; path: string; to: Primitive };

export const EACH = '*';
export const PROTOTYPE_KEYS: readonly string[] = ['__proto__', 'constructor', 'prototype'];

export function segmentsOf(pointer: string): string[] {
  return pointer
    .split('/')
    .slice(1)
    .map((segment) => segment.replaceAll('~1', '/').replaceAll('~0', '~'));
}

export function pointerOf(segments: readonly string[]): string {
  return segments.map((segment) => `/${segment.replaceAll('~', '~0').replaceAll('/', '~1')}`).join('');
}

/** The part of a path up to and with its last `*`; empty where it has none. */
export function scopeOf(segments: readonly string[]): string[] {
  return segments.slice(0, segments.lastIndexOf(EACH) + 1);
}

export function pathsOf(operation: Operation): string[] {
  return operation.op === 'copy' ? [operation.from, operation.to] : [operation.path];
}

/** Beyond this, a JSON parser may already have rounded the number. */
const isExact = (number: number): boolean => Math.abs(number) <= Number.MAX_SAFE_INTEGER;

/** Plain decimals only. Zeros that end a fraction say nothing, while those that begin "007" do. */
function numberFrom(text: string): number | undefined {
  if (!/^-?\d{1,16}(\.\d{1,32})?$/.test(text)) return undefined;
  const number = Number(text);
  const shortest = text.includes('.') ? text.replace(/\.?0*$/, '') : text;
  return isExact(number) && String(number) === shortest ? number : undefined;
}

/** The value as that type, or undefined where that would lose information. */
export function coerce(value: unknown, to: Primitive): string | number | boolean | undefined {
  if (to === 'string') {
    if (typeof value === 'string') return value;
    return typeof value === 'boolean' || (typeof value === 'number' && isExact(value)) ? String(value) : undefined;
  }
  if (to === 'boolean') {
    if (value === true || value === 'true' || value === 1) return true;
    return value === false || value === 'false' || value === 0 ? false : undefined;
  }
  const number = typeof value === 'string' ? numberFrom(value) : typeof value === 'boolean' ? Number(value) : value;
  return typeof number === 'number' && (to === 'number' || Number.isInteger(number)) ? number : undefined;
}

/** Every value that a path reaches. */
export function valuesAt(value: unknown, segments: readonly string[]): unknown[] {
  let found = [value];
  for (const key of segments) {
    found = found.flatMap((each): unknown[] => {
      if (key === EACH) return Array.isArray(each) ? each : [];
      return isObject(each) && Object.hasOwn(each, key) ? [each[key]] : [];
    });
  }
  return found;
}

type Change = (value: unknown) => unknown;

/** Changes what the path reaches, and copies only what leads to a change. */
function within([key, ...rest]: readonly string[], change: Change): Change {
  if (key === undefined) return change;
  const inner = within(rest, change);
  if (key === EACH) {
    return (value) => {
      if (!Array.isArray(value)) return value;
      const next = value.map((each) => inner(each));
      return next.some((each, at) => each !== value[at]) ? next : (value as unknown[]);
    };
  }
  return (value) => {
    if (!isObject(value) || !Object.hasOwn(value, key)) return value;
    const next = inner(value[key]);
    return next === value[key] ? value : { ...value, [key]: next };
  };
}

/** Makes the objects that are missing on the way, and replaces nothing: not a null, and not a parent that is no object. */
function put(holder: unknown, [key, ...rest]: readonly string[], value: unknown): unknown {
  if (key === undefined || !isObject(holder)) return holder;
  if (!Object.hasOwn(holder, key)) return { ...holder, [key]: rest.length === 0 ? value : put({}, rest, value) };
  const next = put(holder[key], rest, value);
  return next === holder[key] ? holder : { ...holder, [key]: next };
}

function compile(operation: Operation): Change {
  if (operation.op === 'coerce') {
    return within(segmentsOf(operation.path), (value) => coerce(value, operation.to) ?? value);
  }
  const scope = scopeOf(segmentsOf(operation.from));
  const from = segmentsOf(operation.from).slice(scope.length);
  const to = segmentsOf(operation.to).slice(scope.length);
  return within(scope, (holder) => {
    const found = valuesAt(holder, from);
    return found.length === 0 ? holder : put(holder, to, found[0]);
  });
}

/** `applyOperations`, with the paths parsed once for many bodies. */
export function compileOperations(operations: readonly Operation[]): Change {
  const changes = operations.map(compile);
  return (body) => changes.reduce((value, change) => change(value), body);
}

/**
 * Applies the operations in order. The body is never changed in place, and comes back itself if nothing applied.
 * - `copy` sets `to` where `from` is present and `to` is absent. The source stays, and a later operation on one of the
 *   two does not reach the other.
 * - `coerce` replaces a value that converts without loss, and leaves any other as it is.
 */
export function applyOperations(operations: readonly Operation[], body: unknown): unknown {
  return compileOperations(operations)(body);
}
