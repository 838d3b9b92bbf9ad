import { stripVTControlCharacters } from 'node:util';

/** Controls, lone surrogates, line separators and the invisible marks that reorder or hide text. */
const UNPRINTABLE = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu;
const BEYOND_PLAIN_ASCII = /[^ -~]/;

/** One line that is safe for a terminal, a log or a header. */
export function printable(text: string): string {
  if (!BEYOND_PLAIN_ASCII.test(text)) return text;
  return stripVTControlCharacters(text).replace(UNPRINTABLE, (char) => (/[\t\n\r]/.test(char) ? ' ' : ''));
}

/** At most `maxChars` UTF-16 units, ending in an ellipsis if anything was cut, and never in half a character. */
export function clip(text: string, maxChars: number): string {
  return text.length <= maxChars ? text : `${text.slice(0, maxChars - 1).replace(/\p{Cs}$/u, '')}…`;
}
