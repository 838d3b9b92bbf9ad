import { createRequire } from 'node:module';
import type { ErrorObject, ValidateFunction } from 'ajv';
import type { JsonObject } from '../../contracts/skill.js';
import { didYouMean } from '../../contracts/suggest.js';

const require = createRequire(import.meta.url);
const validators = new WeakMap<JsonObject, ValidateFunction>();

export type Fit = { readonly ok: true; readonly value: JsonObject } | { readonly ok: false; readonly fault: string };

/** Loads ajv when it is first needed. Each schema has an instance of its own, so that two may share an `$id`. */
function compile(schema: JsonObject, validateSchema: boolean): ValidateFunction {
  const { Ajv2020 } = require('ajv/dist/2020.js') as typeof import('ajv/dist/2020.js');
  const addFormats = require('ajv-formats') as (ajv: InstanceType<typeof Ajv2020>) => void;
  const ajv = new Ajv2020({ useDefaults: true, verbose: true, logger: false, validateSchema, meta: validateSchema });
  addFormats(ajv);
  return ajv.compile(schema);
}

/** Why it is no JSON Schema for an object. */
export function faultOfSchema(schema: JsonObject): string | undefined {
  if ((schema.type ?? 'object') !== 'object') return 'must describe an object: its type can only be "object"';
  if ('$async' in schema) return 'cannot be $async';
  try {
    compile(schema, true);
    return undefined;
  } catch (error) {
    return `is not a JSON Schema (2020-12): ${(error as Error).message.replace(/^(strict mode|schema is invalid): /, '')}`;
  }
}

/** Gives a copy of `value` with the schema's defaults filled in. A fault begins with `name`, and quotes no value. */
export function fit(schema: JsonObject, value: JsonObject, name: string): Fit {
  const validate = validators.get(schema) ?? compile(schema, false);
  validators.set(schema, validate);
  const filled = structuredClone(value);
  if (validate(filled)) return { ok: true, value: filled };
  const error = validate.errors?.at(-1);
  return {
    ok: false,
    fault: error ? `${name}${error.instancePath.replaceAll('/', '.')}${explain(error)}` : `${name}: is not valid`,
  };
}

function explain({ keyword, params, message, parentSchema }: ErrorObject): string {
  if (keyword === 'required') return `.${String(params.missingProperty)}: is required`;
  if (keyword === 'enum')
    return `: expected one of ${(params.allowedValues as unknown[]).map((each) => JSON.stringify(each)).join(', ')}`;
  if (keyword !== 'additionalProperties') return `: ${message ?? 'is not valid'}`;
  const key = String(params.additionalProperty);
  return `.${key}: unknown key${didYouMean(key, Object.keys((parentSchema?.properties ?? {}) as object))}`;
}
