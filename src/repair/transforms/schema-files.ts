import { dirname, resolve } from 'node:path';
import { parseDocument } from 'yaml';
import { decode, readBytes } from '../../config/read-text.js';
import { segmentsOf } from '../../payload/operations.js';
import { compileSchema, subschemas, type Schema } from '../../payload/schema.js';
import { messageOf } from '../../text/errors.js';
import { isObject } from '../../text/json.js';

const PARTS_MAX = 500;
const SCHEMA_MAX_CHARS = 512 * 1024;
const JSON_STRING = String.raw`("(?:[^"\\\n]|\\.)*")`;
const COMMENTS = new RegExp(String.raw`${JSON_STRING}|//.*|/\*[^]*?\*/`, 'g');
const CONSTRAINING = [
  'type',
  'properties',
  'required',
  'items',
  '$ref',
  'allOf',
  'anyOf',
  'oneOf',
  'if',
  'patternProperties',
  'additionalProperties',
];

/** YAML reads JSON too, with trailing commas and single quotes. What it does not know is an editor's comments. */
function readDocument(file: string): unknown {
  const text = decode(readBytes(file));
  if (/[\0\uFFFD]/.test(text)) throw new Error(`${file} is not UTF-8 text; save it as UTF-8`);
  const isJson = /^\s*(\{|\/[/*])/.test(text);
  const plain = isJson
    ? text.replace(COMMENTS, (all, string?: string) => string ?? all.replace(/./g, ' ')).replaceAll('\t', ' ')
    : text;
  if (/^[ \t]*(\u00a0|[“”])/m.test(plain))
    throw new Error(`${file} has a no-break space or a curly quote; use plain ones`);
  const document = parseDocument(plain, { merge: true });
  const [error] = document.errors;
  if (error)
    throw new Error(`${file} is not valid ${isJson ? 'JSON' : 'YAML'}: ${error.message.replace(/:?\n[^]*/, '')}`);
  return document.toJS();
}

/** Brings what draft 4, OpenAPI 3.0 and YAML spell differently into the form that ajv reads. */
function modernise(schema: Record<string, unknown>): void {
  if (typeof schema.id === 'string') delete schema.id;
  if (schema.type === null) schema.type = 'null';
  if (Array.isArray(schema.type)) schema.type = schema.type.map((type: unknown) => type ?? 'null');
  if (schema.type === undefined) delete schema.nullable;
  for (const [exclusive, bound] of [
    ['exclusiveMinimum', 'minimum'],
    ['exclusiveMaximum', 'maximum'],
  ] as const) {
    if (typeof schema[exclusive] !== 'boolean') continue;
    if (schema[exclusive]) schema[exclusive] = schema[bound];
    else Reflect.deleteProperty(schema, exclusive);
  }
}

/** Takes what a schema refers to into its `$defs`, from its own file and from others. Nothing is fetched. */
class SchemaBundler {
  readonly parts: Record<string, unknown> = {};
  private readonly names = new Map<string, string>();
  private readonly documents = new Map<string, unknown>();

  /** An inline schema stands for the file `home`. */
  constructor(home: string, inline?: unknown) {
    if (inline) this.documents.set(home, inline);
  }

  document(file: string): unknown {
    if (!this.documents.has(file)) this.documents.set(file, readDocument(file));
    return this.documents.get(file);
  }

  take(file: string, pointer: string): unknown {
    let found = this.document(file);
    for (const key of segmentsOf(decodeURIComponent(pointer))) {
      found =
        typeof found === 'object' && found !== null && Object.hasOwn(found, key)
          ? (found as Record<string, unknown>)[key]
          : undefined;
    }
    if (found === undefined) throw new Error(`${file} has nothing at #${pointer}`);
    // Through JSON, because YAML's aliases would otherwise have one object rewritten twice.
    const copy: unknown = JSON.parse(JSON.stringify(found));
    for (const schema of subschemas(copy)) {
      modernise(schema);
      if (typeof schema.$ref === 'string') schema.$ref = this.refer(file, schema.$ref);
    }
    return copy;
  }

  private refer(from: string, ref: string): string {
    const [path = '', pointer = ''] = ref.split('#');
    if (/^[a-z][a-z\d+.-]*:/i.test(path) || /^[^/]/.test(pointer)) return ref;
    const file = path === '' ? from : resolve(dirname(from), decodeURIComponent(path));
    let name = this.names.get(`${file}#${pointer}`);
    if (name === undefined) {
      if (this.names.size >= PARTS_MAX) throw new Error(`it refers to more than ${PARTS_MAX} other schemas`);
      name = `part-${this.names.size + 1}`;
      this.names.set(`${file}#${pointer}`, name);
      const part = this.take(file, pointer);
      // An id would become the base of the references inside it.
      if (isObject(part)) for (const key of ['$id', '$schema']) Reflect.deleteProperty(part, key);
      this.parts[name] = part;
    }
    return `#/$defs/${name}`;
  }
}

/** A schema that stands alone and compiles, or why there is none. */
export function loadSchema(written: string | Schema, absolute: (path: string) => string): Schema | string {
  try {
    const [path = '', pointer = ''] = typeof written === 'string' ? written.split(/#(?=\/|$)/) : ['the inline schema'];
    const file = absolute(path);
    const bundle = new SchemaBundler(file, typeof written === 'string' ? undefined : written);
    const root = bundle.take(file, pointer);
    const { openapi, $schema } = (bundle.document(file) ?? {}) as Record<string, unknown>;
    if (openapi !== undefined && pointer === '')
      return `${path} is an OpenAPI document; name one schema in it, as in ${path}#/components/schemas/Order`;
    if (!isObject(root) || !CONSTRAINING.some((keyword) => keyword in root))
      return 'expected a JSON Schema, with a key such as "type" or "properties"';
    const dialect = $schema ?? (typeof openapi === 'string' && !openapi.startsWith('3.0') ? '2020-12' : undefined);
    const $defs = { ...(root.$defs as object | undefined), ...bundle.parts };
    const schema = {
      ...(dialect !== undefined && { $schema: dialect }),
      ...root,
      ...(Object.keys($defs).length > 0 && { $defs }),
    };
    if (JSON.stringify(schema).length > SCHEMA_MAX_CHARS) return 'the schema is larger than 512 KiB';
    compileSchema(schema, false);
    return schema;
  } catch (error) {
    return messageOf(error).replace(/^schema is invalid: data(.*?)(, data.*)?$/s, 'not a valid JSON Schema: #$1');
  }
}
