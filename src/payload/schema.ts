import { createRequire } from 'node:module';
import type { Ajv, ErrorObject, Options } from 'ajv';
import { orElse } from '../text/errors.js';
import { isObject } from '../text/json.js';
import { clip, printable } from '../text/printable.js';
import { EACH, pointerOf, segmentsOf } from './operations.js';

/** ajv is loaded only where a schema is declared, by callers that cannot wait for an import. */
const load = createRequire(import.meta.url);

export type Schema = Readonly<Record<string, unknown>>;

export interface Fault {
  /** A pointer, with `*` for an array's index. */
  readonly path: string;
  readonly problem: string;
  readonly keyword: string;
  /** The types that the schema wants there, for the keyword `type`. */
  readonly types: readonly string[];
}

export interface Validator {
  fits(body: unknown): boolean;
  faults(body: unknown): Fault[];
}

/** Keywords and formats that ajv does not know are annotations, as the standard says. */
const OPTIONS: Options = { allErrors: true, strict: false, logger: false, ownProperties: true };

export function createAjv(dialect = '', options: Options = {}): Ajv {
  const draft = ['2020-12', '2019-09'].find((date) => dialect.includes(date));
  const build = draft ? `ajv/dist/${draft.slice(0, 4)}.js` : 'ajv';
  const ajv = new (load(build) as typeof Ajv)({
    ...OPTIONS,
    code: { regExp: Object.assign(lenientRegExp, { code: 'RegExp' }) },
    ...options,
  });
  (load('ajv-formats') as (ajv: Ajv) => void)(ajv);
  return ajv;
}

/** Patterns written for other languages often escape what Unicode mode forbids, as in `\-` and `\_`. */
function lenientRegExp(pattern: string, flags: string): RegExp {
  return orElse(() => new RegExp(pattern, flags), null) ?? new RegExp(pattern);
}

/** Throws if the schema is not valid. `trusted` skips that costly check, for one that the configuration has passed. */
export function compileSchema({ $schema, ...schema }: Schema, trusted = true): Validator {
  const validate = createAjv(typeof $schema === 'string' ? $schema : '', {
    validateSchema: !trusted,
    meta: !trusted,
  }).compile({ ...schema, $async: false });
  return {
    fits: (body) => validate(body),
    faults(body) {
      if (validate(body)) return [];
      const faults = (validate.errors ?? []).map((error) => faultOf(error, body));
      return [...new Map(faults.map((fault) => [sentenceOf(fault), fault])).values()];
    },
  };
}

export function sentenceOf({ path, problem }: Pick<Fault, 'path' | 'problem'>): string {
  return `${path === '' ? 'the body' : path} ${problem}`;
}

function faultOf({ instancePath, keyword, params, message }: ErrorObject, body: unknown): Fault {
  let value = body;
  const segments = segmentsOf(instancePath).map((key) => {
    const inArray = Array.isArray(value);
    value = (value as Record<string, unknown>)[key];
    return inArray ? EACH : key;
  });
  const { missingProperty, additionalProperty, unevaluatedProperty, type } = params as Record<string, unknown>;
  const extra = additionalProperty ?? unevaluatedProperty;
  const at = (key: string): string => pointerOf([...segments, key]);
  if (typeof missingProperty === 'string')
    return { path: at(missingProperty), problem: 'is missing', keyword: 'required', types: [] };
  if (typeof extra === 'string')
    return { path: at(extra), problem: 'is not allowed', keyword: 'additionalProperties', types: [] };
  const types = keyword === 'type' ? String(type).split(',') : [];
  const problem =
    types.length > 0
      ? `must be ${types.join(' or ')}, not ${typeOf(value)}`
      : clip(printable(message ?? 'is not valid'), 200);
  return { path: pointerOf(segments), problem, keyword, types };
}

export function typeOf(value: unknown): string {
  return value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value;
}

const ONE_OR_MANY = [
  'items',
  'prefixItems',
  'additionalItems',
  'unevaluatedItems',
  'contains',
  'additionalProperties',
  'unevaluatedProperties',
  'propertyNames',
  'allOf',
  'anyOf',
  'oneOf',
  'not',
  'if',
  'then',
  'else',
];
const BY_NAME = ['properties', 'patternProperties', 'dependencies', 'dependentSchemas', '$defs', 'definitions'];

/** A schema and every schema inside it, but not the data that they hold, such as examples. */
export function* subschemas(schema: unknown): Generator<Record<string, unknown>> {
  if (!isObject(schema)) return;
  yield schema;
  for (const keyword of ONE_OR_MANY) for (const inner of [schema[keyword]].flat()) yield* subschemas(inner);
  for (const keyword of BY_NAME) {
    const named = schema[keyword];
    if (isObject(named)) for (const inner of Object.values(named)) yield* subschemas(inner);
  }
}

/** The names of the fields that a schema speaks of, at any depth. */
export function namesIn(schema: Schema): Set<string> {
  const names = [...subschemas(schema)].flatMap(({ properties, required }): unknown[] => [
    ...(isObject(properties) ? Object.keys(properties) : []),
    ...[required].flat(),
  ]);
  return new Set(names.filter((name) => typeof name === 'string'));
}
