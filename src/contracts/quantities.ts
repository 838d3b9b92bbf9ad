import parse from 'parse-duration';

/** The longest delay that setTimeout takes; a longer one fires at once. */
export const DURATION_MAX_MS = 2 ** 31 - 1;

const AMOUNT = String.raw`(?:\d+(?:\.\d+)?|\.\d+)`;
export const DURATION_PATTERN = String.raw`^\s*(?:${AMOUNT}\s*[A-Za-z]+\s*)+$`;
export const SIZE_PATTERN = String.raw`^\s*(${AMOUNT})\s*([KkMmGg]?)([Ii]?)([Bb]?)\s*$`;

/** Some hundreds of digits would be read as Infinity. */
const TEXT_MAX_CHARS = 64;
const DURATION = new RegExp(DURATION_PATTERN);
const SIZE = new RegExp(SIZE_PATTERN);
const TIME_UNIT = /^(ms|(millisec(ond)?|sec(ond)?|min(ute)?|hr|hour|day|wk|week)s?|[smhdw])$/i;

/**
 * Milliseconds, or undefined unless every number has a known unit. parse-duration alone skips what it does not
 * understand, and would read `1,5s` as 15s and `5 apples 3s` as 3s.
 */
export function parseDuration(text: string): number | undefined {
  if (text.length > TEXT_MAX_CHARS || !DURATION.test(text)) return undefined;
  if (!text.match(/[a-z]+/gi)?.every((unit) => TIME_UNIT.test(unit))) return undefined;
  return Math.round(parse(text) ?? 0);
}

/** Bytes. KB, MB and GB count in thousands; KiB and a lone K, and their like, count in 1024s. */
export function parseSize(text: string): number | undefined {
  const match = text.length > TEXT_MAX_CHARS ? null : SIZE.exec(text.trim());
  if (!match) return undefined;
  const [, amount, prefix = '', binary, byte] = match;
  if (!prefix) return binary ? undefined : Math.round(Number(amount));
  const base = byte && !binary ? 1000 : 1024;
  return Math.round(Number(amount) * base ** ('kmg'.indexOf(prefix.toLowerCase()) + 1));
}
