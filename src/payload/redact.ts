import { isObject } from '../text/json.js';
import { Placeholders, type Scalar } from './placeholders.js';
import { compileSchema, namesIn, type Schema, type Validator } from './schema.js';

const DEPTH_MAX = 16;
/** Words with at most two digits together. Any other key may be data, as in a map by address or by id. */
const FIELD_NAME =
  /^(?=.{1,48}$)(?!.*\d{3})(?!(.*\d+\D){3})[_$@]{0,2}[A-Za-z][A-Za-z\d]*([_-]{1,2}[A-Za-z\d]+){0,5}_{0,2}$/;

class NoEquivalentCopy extends Error {}

/** Replaces every value of a body, and keeps its shape, what each value coerces to, and how it fares under the schema. */
export class BodyRedactor {
  readonly validator: Validator;
  private readonly placeholders: Placeholders;
  private readonly declared: Set<string>;

  constructor(schema: Schema) {
    this.validator = compileSchema(schema);
    this.placeholders = new Placeholders(schema);
    this.declared = namesIn(schema);
  }

  /** Undefined where no copy validates as the body does. Such a body is dropped, so that no real value is ever kept. */
  redact(body: unknown): unknown {
    const chosen = new Map<Scalar, Scalar>();
    const taken = new Set<Scalar>();
    const placeholder = (value: Scalar): Scalar => {
      const made = chosen.get(value) ?? this.placeholders.find(value, chosen.size + 1, taken);
      if (made === undefined) throw new NoEquivalentCopy();
      chosen.set(value, made);
      taken.add(made);
      return made;
    };
    const walk = (value: unknown, depth: number): unknown => {
      if (depth > DEPTH_MAX) throw new NoEquivalentCopy();
      if (Array.isArray(value)) return value.map((each) => walk(each, depth + 1));
      if (!isObject(value)) return value === null ? null : placeholder(value as Scalar);
      const entries = Object.entries(value).map(([key, each], at) => [
        this.isField(key) ? key : `(key ${at + 1})`,
        walk(each, depth + 1),
      ]);
      return Object.fromEntries(entries);
    };
    try {
      const redacted = walk(body, 0);
      // Some keywords look beyond one value, as uniqueItems and patternProperties do.
      return this.verdict(redacted) === this.verdict(body) ? redacted : undefined;
    } catch (error) {
      if (error instanceof NoEquivalentCopy) return undefined;
      throw error;
    }
  }

  private isField(key: string): boolean {
    return this.declared.has(key) || FIELD_NAME.test(key);
  }

  private verdict(body: unknown): string {
    return this.validator
      .faults(body)
      .map(({ problem }) => problem)
      .sort()
      .join('\n');
  }
}
