import { splitPair } from '../inspected.js';
import { interpolate, required, Unreadable, type Lookup } from './interpolate.js';

/** Each value is worked out when it is asked for, so a variable that only another service needs may be unknown. */
export type Variables = Map<string, () => string>;

const BLANK = /(?:\s+|#.*)*/y;
const KEY = /(?:export[ \t]+)?([\w.[\]-]+)[ \t]*(?:([=:])[ \t]*|(?=\n|$))/y;
const QUOTED = /(["'])((?:\\[^]|(?!\1)[^\\])*)\1[ \t]*(?:#.*)?(?=\n|$)/y;
const PLAIN = /(?!["'])[^\n]*/y;
const ESCAPES: Readonly<Record<string, string>> = {
  ...{ a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' },
  ...{ '"': '"', '\\': '\\', $: '$$' },
};

/**
 * Reads a .env file by Compose's rules, and adds it to `earlier`. General parsers differ from those in ways that
 * change values: they cut `a#b` short, and do not tell which values are quoted against interpolation.
 */
export function parseEnvFile(text: string, file: string, outer: Lookup, earlier: Variables): void {
  let at = 0;
  const take = (pattern: RegExp): RegExpExecArray | null => {
    pattern.lastIndex = at;
    const match = pattern.exec(text);
    if (match) at = pattern.lastIndex;
    return match;
  };
  const fail = (why: string): Unreadable =>
    new Unreadable(`line ${text.slice(0, at).split('\n').length} of ${file} ${why}`);
  // A value sees the lines above it, and no line below.
  const entries = [...earlier];
  for (take(BLANK); at < text.length; take(BLANK)) {
    const [, key, separator] = take(KEY) ?? [];
    if (key === undefined) throw fail('is not NAME=value');
    const above = entries.length;
    const lookup: Lookup = (name) => outer(name) ?? entries.findLast(([each], n) => n < above && each === name)?.[1]();
    let compute = (): string => required(key, lookup);
    if (separator) {
      const [, quote, quoted = ''] = take(QUOTED) ?? [];
      const plain = quote ? '' : take(PLAIN)?.[0];
      if (plain === undefined) throw fail('has a quote that does not close at the end of its value');
      if (quote === "'") compute = () => quoted.replaceAll("\\'", "'");
      else compute = () => interpolate(quote ? unescape(quoted) : plain.replace(/ #.*/, '').trimEnd(), lookup);
    }
    let value: string | undefined;
    const once = (): string => (value ??= compute());
    entries.push([key, once]);
    earlier.set(key, once);
  }
}

/** For `format: raw`, where quotes and dollar signs mean nothing. */
export function parseRawEnvFile(text: string, outer: Lookup, earlier: Variables): void {
  for (const line of text.split('\n').map((each) => each.trimStart())) {
    const [name, value] = splitPair(line);
    if (line !== '' && !line.startsWith('#')) earlier.set(name, () => value ?? required(name, outer));
  }
}

function unescape(text: string): string {
  return text.replace(/\\(.)/g, (whole, char: string) => ESCAPES[char] ?? whole);
}
