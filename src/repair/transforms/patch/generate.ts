import { check } from '../../../contracts/decode.js';
import {
  EACH,
  pathsOf,
  PROTOTYPE_KEYS,
  scopeOf,
  segmentsOf,
  type Operation,
  type Primitive,
} from '../../../payload/operations.js';
import { RepositoryRefusal } from '../../delivery/refusal.js';
import { operationsSchema } from '../candidate.js';
import type { Style } from './style.js';

/** These say in the patched file what `coerce` says in the contracts. Lines are indented by tabs until they are styled. */
const HELPERS = {
  isObject: ["const isObject = (value: any) => typeof value === 'object' && value !== null && !Array.isArray(value);"],
  has: [
    'const has = (value: any, key: string) => isObject(value) && Object.prototype.hasOwnProperty.call(value, key);',
  ],
  asString: [
    'const asString = (value: any) => {',
    "\tconst exact = typeof value === 'number' && Math.abs(value) <= Number.MAX_SAFE_INTEGER;",
    "\treturn exact || typeof value === 'boolean' ? String(value) : value;",
    '};',
  ],
  asNumber: [
    'const asNumber = (value: any) => {',
    "\tif (typeof value === 'boolean') return Number(value);",
    "\tif (typeof value !== 'string' || !/^-?\\d{1,16}(\\.\\d{1,32})?$/.test(value)) return value;",
    '\tconst number = Number(value);',
    "\tconst shortest = value.includes('.') ? value.replace(/\\.?0*$/, '') : value;",
    '\treturn Math.abs(number) <= Number.MAX_SAFE_INTEGER && String(number) === shortest ? number : value;',
    '};',
  ],
  asInteger: ['const asInteger = (value: any) => (Number.isInteger(asNumber(value)) ? asNumber(value) : value);'],
  asBoolean: [
    'const asBoolean = (value: any) => {',
    "\tif (value === 'true' || value === 1) return true;",
    "\treturn value === 'false' || value === 0 ? false : value;",
    '};',
  ],
};
type Helper = keyof typeof HELPERS;

const CONVERTERS: Record<Primitive, readonly [Helper, ...Helper[]]> = {
  string: ['asString'],
  number: ['asNumber'],
  integer: ['asInteger', 'asNumber'],
  boolean: ['asBoolean'],
};

/** The lines of a function that does to a body in place what `applyOperations` does to a copy, and returns it. */
export function adapterLines(name: string, operations: readonly Operation[], style: Style): string[] {
  ensureSupported(operations);
  const writer = new CodeWriter(style);
  const steps = operations.flatMap((operation) => writer.operation(operation));
  const needed = [
    'isObject',
    'has',
    ...operations.flatMap((each) => (each.op === 'coerce' ? CONVERTERS[each.to] : [])),
  ];
  const named = operations.flatMap(pathsOf).some((path) => segmentsOf(path).some((key) => key !== EACH));
  const helpers = Object.entries(HELPERS)
    .filter(([helper]) => needed.includes(helper) && (named || helper.startsWith('as')))
    .flatMap(([, lines]) => lines)
    .map((line) => (style.typed ? line : line.replace(/: (any|string)\b/g, '')).replaceAll("'", style.quote));
  return [
    '// Accepts the changed form of the payload as well. It adds fields and converts without loss, and removes nothing.',
    style.typed ? `function ${name}(body: any): any {` : `function ${name}(body) {`,
    ...indented([...helpers, ...steps, 'return body;']),
    '}',
  ].map((line) => line.replace(/^\t+/, (tabs) => style.indent.repeat(tabs.length)).replace(/;$/, style.semicolon));
}

const indented = (lines: readonly string[]): string[] => lines.map((line) => `\t${line}`);
const block = (head: string, lines: readonly string[]): string[] => [`${head} {`, ...indented(lines), '}'];

function guarded(conditions: readonly string[], lines: readonly string[]): string[] {
  if (conditions.length === 0) return [...lines];
  const head = `if (${conditions.join(' && ')})`;
  const [only = ''] = lines;
  return lines.length === 1 && !only.startsWith('if ') && head.length + only.length < 90
    ? [`${head} ${only}`]
    : block(head, lines);
}

class CodeWriter {
  constructor(private readonly style: Style) {}

  operation(operation: Operation): string[] {
    if (operation.op === 'coerce') {
      const [convert] = CONVERTERS[operation.to];
      return this.at('body', segmentsOf(operation.path), (place) => [`${place} = ${convert}(${place});`]);
    }
    const scope = scopeOf(segmentsOf(operation.from));
    const from = segmentsOf(operation.from).slice(scope.length);
    const to = segmentsOf(operation.to).slice(scope.length);
    return this.at('body', scope, (holder) => {
      const value = `structuredClone(${this.access(holder, from)})`;
      const fill = to.map((key, depth) => {
        const parent = this.access(holder, to.slice(0, depth));
        const reached =
          depth === 0 ? [] : [...this.present(holder, to.slice(0, depth)).slice(1), `isObject(${parent})`];
        const conditions = [...reached, `!has(${parent}, ${this.literal(key)})`];
        return { conditions, line: `${this.access(parent, [key])} = ${depth === to.length - 1 ? value : '{}'};` };
      });
      const [only] = fill;
      if (only && fill.length === 1) return guarded([...this.present(holder, from), ...only.conditions], [only.line]);
      return guarded(
        this.present(holder, from),
        fill.flatMap(({ conditions, line }) => guarded(conditions, [line])),
      );
    });
  }

  /** Runs `inner` on whatever the path reaches from `root`, with a loop for each `*`. */
  private at(root: string, path: readonly string[], inner: (place: string) => string[], loops = 0): string[] {
    const star = path.indexOf(EACH);
    const keys = star < 0 ? path : path.slice(0, star);
    const place = this.access(root, keys);
    if (star < 0) return guarded(this.present(root, keys), inner(place));
    const index = 'ijk'[loops] ?? `i${loops}`;
    const body = this.at(`${place}[${index}]`, path.slice(star + 1), inner, loops + 1);
    const loop = block(`for (let ${index} = 0; ${index} < ${place}.length; ${index} += 1)`, body);
    return guarded([...this.present(root, keys), `Array.isArray(${place})`], loop);
  }

  private present(root: string, keys: readonly string[]): string[] {
    return keys.map((key, depth) => `has(${this.access(root, keys.slice(0, depth))}, ${this.literal(key)})`);
  }

  private access(root: string, keys: readonly string[]): string {
    return root + keys.map((key) => (/^[a-z_$][\w$]*$/i.test(key) ? `.${key}` : `[${this.literal(key)}]`)).join('');
  }

  /** Keys come from outside: all but printable ASCII is escaped, so a reviewer sees exactly what is there. */
  private literal(key: string): string {
    const { quote } = this.style;
    const escaped = key
      .replace(RegExp(`[\\\\${quote}]`, 'g'), '\\$&')
      .replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
    return quote + escaped + quote;
  }
}

function ensureSupported(operations: readonly Operation[]): void {
  const shaped = check(operationsSchema, operations);
  if (!shaped.ok) throw new RepositoryRefusal('operations-unsupported', shaped.detail);
  const keys = operations.flatMap(pathsOf).flatMap(segmentsOf);
  if (keys.some((key) => PROTOTYPE_KEYS.includes(key)))
    throw new RepositoryRefusal('operations-unsupported', 'an operation names a prototype key');
}
