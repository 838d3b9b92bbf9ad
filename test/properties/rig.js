import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import t from 'tap';

function whole(name, fallback) {
  const text = process.env[name] || String(fallback);
  if (!/^\d+$/.test(text)) throw new Error(`${name} must be a whole number`);
  return Number(text);
}

const seed = whole('PROPERTY_SEED', 1);
const scale = Math.max(1, whole('PROPERTY_SCALE', 1));

/** A test that `check` throws for no values of `inputs`. A failure prints the seed and the smallest case that it found. */
export function holds(name, inputs, check, runs = 150) {
  t.test(name, async (t) => {
    const property = fc.asyncProperty(...inputs, async (...values) => void (await check(...values)));
    const result = await fc.check(property, { seed, numRuns: runs * scale });
    t.notOk(result.failed, `holds with PROPERTY_SEED=${seed}`, {
      smallest: fc.stringify(result.counterexample),
      thrown: result.errorInstance?.message,
    });
  });
}

const anyUnit = fc.integer({ min: 0, max: 0xffff }).map((code) => String.fromCharCode(code));
const AWKWARD = ['\0', '\n', '\r', '\t', ' ', '"', "'", '\\', '\x1b[31m', '\u202e', '\u2028', '\ud800', '😀', 'é'];

export const oneOf = (...values) => fc.constantFrom(...values);
export const between = (min, max) => fc.integer({ min, max });
export const spelt = (chars, minLength = 1, maxLength = 8) =>
  fc.string({ unit: oneOf(...chars), minLength, maxLength });
export const word = spelt('abcdefghijklmnopqrstuvwxyz');

/** Text made of a grammar's own `tokens` and of awkward characters. Purely random text would get past no first check. */
export function soup(...tokens) {
  const own = tokens.length > 0 ? oneOf(...tokens) : word;
  const unit = fc.oneof({ arbitrary: own, weight: 8 }, { arbitrary: oneOf(...AWKWARD), weight: 2 }, anyUnit);
  return fc.array(unit, { maxLength: 12 }).map((units) => units.join(''));
}

/** A valid text with a stretch of it replaced. */
export const damaged = (valid, filler = soup()) =>
  fc.tuple(valid, fc.nat(), fc.nat(12), filler).map(([text, place, length, put]) => {
    const at = place % (text.length + 1);
    return text.slice(0, at) + put + text.slice(at + length);
  });

/** As JSON gives it back, so with no -0. */
export const json = fc.jsonValue({ maxDepth: 3 }).map((value) => JSON.parse(JSON.stringify(value)));
export const epochMs = between(Date.UTC(2002, 0), Date.UTC(2200, 0));
export const cuts = fc.array(fc.nat(), { maxLength: 6 });

/** The pieces of `bytes` between the places that a value of `cuts` picks. */
export function cutUp(bytes, places) {
  const ends = [...places.map((place) => place % (bytes.length + 1)).sort((a, b) => a - b), bytes.length];
  return ends.map((end, at) => bytes.subarray(ends[at - 1] ?? 0, end));
}

export const isPrintable = (text) => !/[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/u.test(text);

/** What `read` gives, or undefined if it throws a `Refusal`. Any other error fails the property. */
export function unlessRefused(Refusal, read) {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return undefined;
  }
}

const root = mkdtempSync(join(tmpdir(), 'remedyd-properties-'));
process.once('exit', () => rmSync(root, { recursive: true, force: true }));

/** A new folder that holds `files`. */
export function folderWith(files = {}) {
  const folder = mkdtempSync(join(root, 'case-'));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}
