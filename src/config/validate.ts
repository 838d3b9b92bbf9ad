import type { z } from 'zod';
import type { KeyPath, Problem } from './problems.js';
import type { Config } from './schema/top.js';
import { explainUnknownKey, keysOf } from './unknown-keys.js';

type Issue = z.core.$ZodIssue;

export interface Validated {
  /** Where there are problems, what is left without the sections that have them. It serves only to find more. */
  readonly config: Config;
  readonly problems: readonly Problem[];
}

/** Checks `data` against the schema. `earlier` are the problems met while reading, whose values are not judged again. */
export function validate(
  schema: z.ZodType<Config>,
  data: Record<string, unknown>,
  earlier: readonly Problem[],
): Validated {
  const result = schema.safeParse(data);
  if (result.success && earlier.length === 0) return { config: result.data, problems: [] };

  const reported = new Set(earlier.map(({ path }) => JSON.stringify(path)));
  const known = keysOf(schema, []);
  const found = (result.error?.issues ?? []).flatMap((issue) => explain(issue, [], data, known));
  const problems = [...earlier, ...found.filter(({ path }) => !reported.has(JSON.stringify(path)))];
  return { config: schema.safeParse(without(data, problems)).data ?? { targets: {} }, problems };
}

function explain(issue: Issue, base: KeyPath, data: unknown, known: readonly string[][]): Problem[] {
  const path = [...base, ...issue.path.filter((part) => typeof part !== 'symbol')];
  switch (issue.code) {
    case 'unrecognized_keys':
      return issue.keys.map((key) => ({ path: [...path, key], message: explainUnknownKey(known, path, key) }));
    case 'invalid_key':
      return issue.issues.slice(0, 1).map(({ message }) => ({ path, message }));
    case 'invalid_union': {
      // The branches differ in shape, so the one that the writer meant is the one that got past its type check.
      const meant = issue.errors.find((issues) => !issues.some(isWrongShape)) ?? issue.errors[0] ?? [];
      return meant.flatMap((inner) => explain(inner, path, data, known));
    }
    case 'invalid_type':
      return [{ path, message: wrongShape(issue, valueAt(data, path)) }];
    default:
      return [{ path, message: issue.message }];
  }
}

function isWrongShape(issue: Issue): boolean {
  return issue.code === 'invalid_type' && issue.path.length === 0;
}

function wrongShape(issue: z.core.$ZodIssueInvalidType, value: unknown): string {
  if (value === undefined) return 'is required';
  const wantsMap = issue.expected === 'object' || issue.expected === 'record';
  const expected = wantsMap
    ? 'expected "key: value" pairs'
    : issue.expected === 'array'
      ? 'expected a list'
      : issue.message;
  if (value === null) return `has no value; ${expected}${expected === 'expected text' ? ', or "" for none' : ''}`;
  if (Array.isArray(value)) return `${expected}, not a list`;
  return typeof value === 'object' ? `${expected}, not "key: value" pairs` : `${expected}, not a single value`;
}

function valueAt(data: unknown, path: KeyPath): unknown {
  return path.reduce((value, key) => (isMap(value) && Object.hasOwn(value, key) ? value[key] : undefined), data);
}

function isMap(value: unknown): value is Record<string | number, unknown> {
  return typeof value === 'object' && value !== null;
}

/** Drops each top-level section, and each section of a target, that has a problem. */
function without(data: Record<string, unknown>, problems: readonly Problem[]): unknown {
  const rest = structuredClone(data);
  for (const { path } of problems) {
    const section = path.slice(0, path[0] === 'targets' ? 3 : 1);
    const parent = valueAt(rest, section.slice(0, -1));
    if (isMap(parent)) Reflect.deleteProperty(parent, section.at(-1) ?? '');
  }
  return { targets: {}, ...rest };
}
