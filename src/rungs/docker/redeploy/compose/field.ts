import { parseDuration } from '../../../../contracts/quantities.js';
import { splitPair } from '../inspected.js';
import { OddNumber, Tagged } from './files.js';
import { interpolate, Unreadable, type Lookup } from './interpolate.js';
import { splitWords } from './words.js';

const BYTES = /^(\d+(?:\.\d+)?) ?(?:([kmgt])i?)?b?$/i;

/** One place in a Compose file. Only what is read is interpolated, so the rest of the file may use any variable. */
export class Field {
  constructor(
    private readonly raw: unknown,
    private readonly file: string,
    private readonly lookup: Lookup,
    private readonly path: readonly string[] = [],
  ) {}

  /** Whether the key is written, even with no value. */
  get isWritten(): boolean {
    return this.raw !== undefined;
  }

  get isSet(): boolean {
    return this.raw !== undefined && this.raw !== null;
  }

  get isMapping(): boolean {
    return this.#value instanceof Map;
  }

  get isList(): boolean {
    return Array.isArray(this.#value);
  }

  get #value(): unknown {
    if (this.raw instanceof Tagged) throw this.problem(`the tag ${this.raw.tag} is not supported`);
    return this.raw;
  }

  problem(why: string): Unreadable {
    return new Unreadable(`${[this.path.join('.'), this.file].filter(Boolean).join(' in ')}: ${why}`);
  }

  /** Says where, if `read` fails. */
  locate<T>(read: () => T): T {
    try {
      return read();
    } catch (error) {
      throw error instanceof Unreadable ? this.problem(error.message) : error;
    }
  }

  at(...keys: string[]): Field {
    return keys.reduce<Field>((field, key) => field.#child(key, field.#mapping().get(key)), this);
  }

  keys(): string[] {
    return [...this.#mapping().keys()].map(String);
  }

  /** A single value counts as a list of one. */
  items(): Field[] {
    const value = this.#value;
    if (!Array.isArray(value)) return this.isSet ? [this] : [];
    return value.map((item: unknown, index) => this.#child(String(index), item));
  }

  /** A mapping, or a list of `name=value`. A name alone has no value. */
  pairs(): [string, string | undefined][] {
    if (this.isList) return this.items().map((item) => splitPair(item.text()));
    return this.keys().map((key) => [key, this.at(key).isSet ? this.at(key).text() : undefined]);
  }

  text(): string {
    const value = this.#value;
    if (value instanceof OddNumber) throw this.problem('Compose may rewrite this number; put it in quotes');
    if (typeof value !== 'string') throw this.problem('expected a single value');
    return this.locate(() => interpolate(value, this.lookup));
  }

  words(): string[] {
    if (this.isList) return this.items().map((item) => item.text());
    const command = this.text();
    return this.locate(() => splitWords(command));
  }

  flag(): boolean {
    const text = this.text();
    if (!/^(true|yes|y|on|false|no|n|off)$/i.test(text)) throw this.problem('expected true or false');
    return /^(true|yes|y|on)$/i.test(text);
  }

  number(): number {
    const text = this.#numeral();
    if (!/^(-1|\d+(\.\d*)?|\.\d+)$/.test(text)) throw this.problem('expected a number');
    return Number(text);
  }

  /** Every unit counts in 1024s. */
  bytes(): number {
    const [, amount, unit] = BYTES.exec(this.#numeral()) ?? [];
    if (amount === undefined) throw this.problem('expected a size such as 512m');
    return Math.floor(Number(amount) * 1024 ** (unit ? 'kmgt'.indexOf(unit.toLowerCase()) + 1 : 0));
  }

  nanoseconds(): number {
    const text = this.text();
    const ms = text === '0' ? 0 : parseDuration(text);
    if (ms === undefined) throw this.problem('expected a duration such as 1m30s');
    return ms * 1e6;
  }

  #numeral(): string {
    return this.raw instanceof OddNumber ? this.raw.source : this.text();
  }

  #mapping(): ReadonlyMap<unknown, unknown> {
    const value = this.#value ?? new Map();
    if (!(value instanceof Map)) throw this.problem('expected keys with values');
    return value;
  }

  #child(key: string, raw: unknown): Field {
    return new Field(raw, this.file, this.lookup, [...this.path, key]);
  }
}
