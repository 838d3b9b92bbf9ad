import { coerce, PRIMITIVES } from './operations.js';
import { createAjv, subschemas, type Schema } from './schema.js';

export type Scalar = string | number | boolean;

const BOUNDS = ['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum'];
const LENGTHS = ['minLength', 'maxLength'];
const CONSTRAINTS = [...BOUNDS, ...LENGTHS, 'multipleOf', 'enum', 'const', 'pattern', 'format'];
const MADE_UP_MAX_CHARS = 65_536;

/** What a masked text is filled with: a lower-case letter, a capital and a digit. */
const FILLS = ['xX1', 'aA1', 'aA0', 'xX9', 'aA4', 'fF5'];

function formatted(n: number): string[] {
  const day = new Date(Date.UTC(2000, 0, n)).toISOString();
  return [
    `user${n}@example.com`,
    `https://example.com/${n}`,
    `00000000-0000-4000-8000-${String(n).padStart(12, '0')}`,
    ...[
      day,
      `${day.slice(0, 19)}Z`,
      `${day.slice(0, 19)}+00:00`,
      day.slice(0, 19),
      day.slice(0, 10),
      day.slice(11),
      day.slice(11, 19),
    ],
    ...[`192.0.2.${n % 256}`, `2001:db8::${n % 10_000}`, `host${n}.example.com`, `P${n}D`, `/x${n}`],
  ];
}

/**
 * Finds made-up values that nothing downstream can tell from the real ones. Every constraint of the schema is asked,
 * and of each coercion of the value too, because a transform may move it to any field and give it another type.
 */
export class Placeholders {
  private readonly tests: ((value: unknown) => boolean)[];
  /** Values that the schema lists. They are the operator's own words, so they stay. */
  private readonly listed: Set<unknown>;
  private readonly numbers: number[];
  private readonly steps: number[];
  private readonly lengths: number[];
  /** The runs of letters and digits that patterns spell out, such as the "ord" of `^ord_\d+$`. */
  private readonly spelled: readonly RegExp[];

  constructor(schema: Schema) {
    const all = [...subschemas(schema)];
    const values = (keywords: readonly string[]): unknown[] =>
      all.flatMap((each) => keywords.flatMap((keyword) => each[keyword] ?? []));
    const numbers = (keywords: readonly string[]): number[] => [
      ...new Set(values(keywords).filter((value) => typeof value === 'number')),
    ];
    const constraints = all.flatMap((each) =>
      CONSTRAINTS.filter((keyword) => keyword in each).map((keyword) => JSON.stringify({ [keyword]: each[keyword] })),
    );
    const ajv = createAjv('', { validateSchema: false, meta: false, allErrors: false });
    this.tests = [...new Set(constraints)].map((text) => ajv.compile(JSON.parse(text) as Schema));
    this.listed = new Set(values(['enum', 'const']));
    this.numbers = numbers(BOUNDS).sort((a, b) => a - b);
    this.steps = numbers(['multipleOf']);
    this.lengths = numbers(LENGTHS)
      .flatMap((length) => [length, length + 1, length - 1])
      .filter((length) => length > 0 && length <= MADE_UP_MAX_CHARS);
    const words = values(['pattern']).flatMap(
      (pattern) =>
        String(pattern)
          .replace(/\\.|\[(\\.|[^\]])*\]|\{[^}]*\}/g, ' ')
          .match(/[A-Za-z\d]+/g) ?? [],
    );
    const anyWord = ['(?!)', ...words.sort((a, b) => b.length - a.length)].join('|');
    // At the start alone where that will do: the 4 of `^4\d{15}$` must not keep every 4 of a card's number.
    this.spelled = (words.length > 0 ? ['^', ''] : ['']).map((where) => new RegExp(`${where}(${anyWord})|[^]`, 'gu'));
  }

  /** For a body's `n`th distinct value, one that is not `taken` if possible. Undefined if none is equivalent. */
  find(value: Scalar, n: number, taken: ReadonlySet<Scalar>): Scalar | undefined {
    const forms = formsOf(value);
    if (forms.some((form) => this.listed.has(form))) return value;
    const wanted = forms.map((form) => (form === undefined ? [] : this.tests.map((test) => test(form))));
    const isEquivalent = (candidate: Scalar): boolean => {
      const own = formsOf(candidate);
      return (
        own.every((form, at) => (form === undefined) === (forms[at] === undefined)) &&
        own.every(
          (form, at) => form === undefined || this.tests.every((test, which) => test(form) === wanted[at]?.[which]),
        )
      );
    };
    let repeated: Scalar | undefined;
    for (const candidate of this.candidates(value, n)) {
      if (!isEquivalent(candidate)) continue;
      if (!taken.has(candidate) || typeof value === 'boolean') return candidate;
      repeated ??= candidate;
    }
    return repeated;
  }

  /** Those that say least about the value come first. */
  private *candidates(value: Scalar, n: number): Generator<Scalar> {
    if (typeof value === 'boolean') return yield* [true, false];
    if (typeof value === 'number') {
      yield* this.madeUpNumbers(n);
      return yield* [...this.masks(String(value))].map(Number).filter(Number.isFinite);
    }
    if (coerce(value, 'number') === undefined) yield* [`text-${n}`, `text ${n}!`, ...formatted(n), 'true', 'false', ''];
    else yield* [...this.madeUpNumbers(n).map(String), '1.0'];
    for (const length of this.lengths)
      yield* ['x', '!', '7'].map((fill) => String(n).padStart(length, fill).slice(-length));
    for (const each of this.masks(value)) {
      const masked = each.replace(/^0000-00-00/, '2000-01-01');
      yield* [masked.replace(/\d(?=\D*$)/, String(n % 10)), masked];
    }
  }

  /** One of each kind that coercion tells apart, and some in every stretch between two of the schema's bounds. */
  private madeUpNumbers(n: number): number[] {
    const near = this.numbers.flatMap((bound, at) => [
      bound + n,
      bound - n,
      bound + 1,
      bound - 1,
      bound,
      (bound + (this.numbers[at + 1] ?? bound)) / 2,
    ]);
    const plain = [n + 1, -n, ...near].flatMap((number) => [number, number + 0.5, number + 0.25, number + 0.125]);
    const multiples = this.steps.flatMap((step) =>
      [0, ...near].flatMap((number) => [1, n + 1].map((more) => (Math.floor(number / step) + more) * step)),
    );
    return [
      ...plain,
      ...multiples,
      1,
      0,
      ...[2 ** 31 + n, 2 ** 60, 1e300, 1 / 3, 1e-7, 1e-7 / 3].flatMap((far) => [far, -far]),
    ];
  }

  private *masks(text: string): Generator<string> {
    for (const spelled of this.spelled) for (const fill of FILLS) yield this.mask(text, spelled, fill);
  }

  /** Keeps the length, ASCII punctuation, the kind of each other character, and what the schema's patterns spell out. */
  private mask(text: string, spelled: RegExp, [lower = '', upper = '', digit = '']: string): string {
    return text.replace(spelled, (char, word: string | undefined) => {
      if (word !== undefined || /[ -/:-@[-`{-~]/.test(char)) return char;
      if (/\d/.test(char)) return digit;
      if (/[A-Z]/.test(char)) return upper;
      if (/[a-z]/.test(char)) return lower;
      return /\s/.test(char) ? '\n' : 'é';
    });
  }
}

function formsOf(value: Scalar): (Scalar | undefined)[] {
  return PRIMITIVES.map((type) => coerce(value, type));
}
