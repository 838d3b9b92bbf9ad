import { deepEqual, equal, match, ok } from 'node:assert/strict';
import fc from 'fast-check';
import { patternFor } from '../../dist/contracts/patterns.js';
import { parseDuration, parseSize } from '../../dist/contracts/quantities.js';
import { coerce, pointerOf, segmentsOf, valuesAt } from '../../dist/payload/operations.js';
import { routeMatcher } from '../../dist/payload/route-match.js';
import { resultOf } from '../../dist/features/skills/ending.js';
import { cleanOutput, OUTPUT_MAX_BYTES } from '../../dist/features/skills/output.js';
import { formatDuration } from '../../dist/text/duration.js';
import { clip, printable } from '../../dist/text/printable.js';
import { Redactor } from '../../dist/text/redactor.js';
import { maskIds, routeTemplate } from '../../dist/text/route-template.js';
import { parseTime } from '../../dist/text/time.js';
import { between, damaged, epochMs, holds, isPrintable, json, oneOf, soup, spelt, word } from './rig.js';

const UNIT_MS = { ms: 1, s: 1e3, sec: 1e3, seconds: 1e3, m: 6e4, min: 6e4, h: 36e5, hrs: 36e5, d: 864e5, w: 6048e5 };
const gap = oneOf('', ' ');
const term = fc.tuple(fc.nat(9999), oneOf('', '.5', '.25'), gap, oneOf(...Object.keys(UNIT_MS)), gap);

holds(
  'a duration is the sum of its terms, in either case',
  [fc.array(term, { minLength: 1, maxLength: 3 })],
  (terms) => {
    const ms = terms.reduce((sum, [count, fraction, , unit]) => sum + Number(count + fraction) * UNIT_MS[unit], 0);
    equal(parseDuration(terms.flat().join('')), Math.round(ms));
    equal(parseDuration(terms.flat().join('').toUpperCase()), Math.round(ms));
  },
);

holds('a duration that we print reads back, to its two largest units', [fc.nat()], (ms) => {
  ok(Math.abs(parseDuration(formatDuration(ms)) - ms) <= ms / 20);
});

const UNIT_BYTES = { '': 1, B: 1, K: 2 ** 10, kb: 1e3, KiB: 2 ** 10, MB: 1e6, Mi: 2 ** 20, g: 2 ** 30, GB: 1e9 };
holds('a size is its number times its unit', [fc.nat(99_999), gap, oneOf(...Object.keys(UNIT_BYTES))], (...parts) => {
  equal(parseSize(parts.join('')), parts[0] * UNIT_BYTES[parts[2]]);
});

const quantity = soup('1', '0', '9'.repeat(200), '.', ',', '-', 'e', 's', 'ms', 'K', 'iB', ' ');
holds(
  'any other text is a whole amount or none',
  [fc.oneof(quantity, spelt(['9'.repeat(200), '1', '.'], 1, 4))],
  (text) => {
    for (const amount of [parseDuration(text), parseSize(text)])
      ok(amount === undefined || (Number.isInteger(amount) && amount >= 0), String(amount));
  },
);

const rfc3339 = (ms, minutes, separator = 'T') => {
  const zone = (minutes < 0 ? '-' : '+') + new Date(Math.abs(minutes) * 60_000).toISOString().slice(11, 16);
  return new Date(ms + minutes * 60_000).toISOString().replace('T', separator).replace('Z', zone);
};

holds('a time is the same in every zone and unit', [epochMs, between(-720, 840), oneOf(...'Tt ')], (ms, ...how) => {
  equal(parseTime(rfc3339(ms, ...how)), ms);
  for (const epoch of [ms / 1000, ms, `${ms}000`, `${ms}000000`]) equal(Math.round(parseTime(epoch)), ms);
});

const brokenTime = damaged(
  epochMs.map((ms) => rfc3339(ms, 0)),
  spelt('0123456789-:', 0, 3),
);
holds('any other time is a date or none', [fc.oneof(brokenTime, fc.double(), spelt('19', 20, 400))], (value) => {
  const ms = parseTime(value);
  ok(ms === undefined || !Number.isNaN(new Date(ms).getTime()), String(ms));
});

holds('printable text is printable, and stays as it is', [soup('\x1b', '[', ']', '0m', '\x07', 'a')], (text) => {
  ok(isPrintable(printable(text)));
  equal(printable(printable(text)), printable(text));
});

holds('clipping keeps a whole start, within its bound', [soup('😀').map(printable), between(1, 12)], (text, max) => {
  const clipped = clip(text, max);
  ok(clipped.length <= max && isPrintable(clipped));
  ok(text.length <= max ? clipped === text : text.startsWith(clipped.slice(0, -1)));
});

// None of these is in the mask or in the text around it, so any that is left came from the secret.
const secret = spelt('ЖЩЮЯ*+?$^|(){}', 4, 12).map((text) => `Ж${text}Я`);
const around = spelt('ab =:"\n\u200b', 0, 20);
const SPELLINGS = [String, encodeURIComponent, (text) => [...text].join('\u200b'), (text) => [...text].join('\x1b[0m')];

holds(
  'no piece of a secret is left, however it is spelt or cut',
  [secret, oneOf(...SPELLINGS), around, around, between(1, 60)],
  (known, spell, before, after, max) => {
    const redactor = new Redactor();
    redactor.add([known]);
    const line = redactor.clean(before + spell(known) + after, max);
    ok(line.length <= max && isPrintable(line) && !/[ЖЩЮЯ]|%D0/.test(line), line);
  },
);

holds('nor of two secrets that overlap', [spelt('ЖЩ', 2), spelt('ЮЯ', 2), spelt('ФЫ', 2)], (head, shared, tail) => {
  const redactor = new Redactor();
  redactor.add([head + shared, shared + tail]);
  match(redactor.clean(`a ${head}${shared}${tail} b`), /^a (\[redacted\])+ b$/);
});

const LEADS = ['password=', 'API_KEY: ', '"token":"', 'Bearer 1', 'postgres://me:'];
holds('a credential is known by what stands before it', [word, oneOf(...LEADS), spelt('QZX7', 12, 30)], (...parts) => {
  ok(!/[QZX7]/.test(new Redactor().clean(`${parts[0]} ${parts[1]}${parts[2]}@host`)));
});

const stringsIn = (value) =>
  value instanceof Object ? Object.entries(value).flat().flatMap(stringsIn) : typeof value === 'string' ? [value] : [];

holds("a skill's output is bounded, printable and secret-free", [json, soup(), secret, fc.nat(40)], (...values) => {
  const [value, text, known, copies] = values;
  const redactor = new Redactor();
  redactor.add([known]);
  const long = Array(copies).fill('x'.repeat(2000));
  const output = cleanOutput({ value, [text + known]: [{ text: known + text }], long }, redactor);
  if (output === null) return ok(copies > 10);
  ok(Buffer.byteLength(JSON.stringify(output)) <= OUTPUT_MAX_BYTES);
  ok(stringsIn(output).every((each) => isPrintable(each) && !each.includes(known)));
});

const path = soup('/', '/', 'users', '42', '?', '#', '..', '%2f', 'http://h', 'a.js', ':id', 'x'.repeat(700), '/a/b/c');
holds('a route template is short and plain, and its own template', [path], (raw) => {
  const template = routeTemplate(raw);
  match(template, /^\/[\w./:-]{0,125}$/);
  equal(routeTemplate(template), template);
  equal(routeTemplate(maskIds(raw)), template);
});

const id = fc.oneof(fc.nat().map(String), fc.uuid(), spelt('0123456789abcdef', 32, 32));
holds('ids and queries make no new route', [id, id, soup()], (one, other, query) => {
  equal(routeTemplate(`/users/${one}/orders/${other}?${query}`), '/users/:id/orders/:id');
});

const segments = (...units) => fc.array(spelt(units, 1, 3), { minLength: 1, maxLength: 3 }).map((all) => all.join('/'));
holds('a route matches as its regular expression does', [segments(...'ab*'), segments(...'ab')], (route, asked) => {
  const expression = new RegExp(`^/${route.replaceAll('*', '.*')}$`);
  equal(
    routeMatcher([`/${route}`])('GET', `/${asked}?q`),
    expression.test(`/${asked}`) || expression.test(`/${asked}/`),
  );
});

holds('and so does a pattern of names', [spelt('ab*', 0, 3), spelt('ab*', 0, 3), spelt('ab', 1, 6)], (a, b, name) => {
  const pattern = `${a}*${b}`;
  equal(patternFor(new Map([[pattern, true]]), name) ?? false, RegExp(`^${pattern.replaceAll('*', '.*')}$`).test(name));
});

const keys = fc.array(soup('~', '/', '0', '1', '~0', '~1', '__proto__'), { maxLength: 4 });
holds('a JSON pointer leads to the value that it was made for', [keys, json], (way, value) => {
  fc.pre(!way.includes('*'));
  deepEqual(segmentsOf(pointerOf(way)), way);
  const body = way.reduceRight((inner, key) => ({ [key]: inner }), value);
  deepEqual(valuesAt(body, segmentsOf(pointerOf(way))), [value]);
});

holds('text becomes a number only if nothing is lost', [spelt('0019.-e', 1, 20)], (text) => {
  const number = coerce(text, 'number');
  if (number === undefined) return;
  match(text.slice(String(number).length), /^\.?0*$/);
  ok(text.startsWith(String(number)) && Number(text) === number);
});

const chatter = fc.array(oneOf('', 'working', '{ not JSON }', '{unclosed', '}', '  "a": 1'), { maxLength: 5 });
holds(
  "a skill's JSON is found among its other lines, indented or not",
  [json, chatter, chatter, oneOf(0, 2)],
  (value, before, after, indent) => {
    const lines = [...before, ...JSON.stringify({ value }, null, indent).split('\n'), ...after];
    deepEqual(resultOf('scan', { kind: 'exited', code: 0, lines }).output, { value });
  },
);
