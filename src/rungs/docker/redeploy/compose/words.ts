import { Unreadable } from './interpolate.js';

const PIECE = /(\s+)|'([^']*)'|"((?:\\[^]|[^"\\])*)"|\\([^])|([^\s'"\\;&|<>]+)|([^])/g;

/** Splits a command that is written as one string. Compose honours quotes and backslashes, and runs no shell. */
export function splitWords(command: string): string[] {
  const words: string[] = [];
  let word: string | null = null;
  for (const [, space, single, double, escaped, plain, stray] of command.matchAll(PIECE)) {
    if (stray !== undefined) {
      // Compose 1 passes these on as words, and later versions drop the rest of the command.
      const isOperator = ';&|<>'.includes(stray);
      throw new Unreadable(isOperator ? `an unquoted ${stray} needs a shell; use sh -c` : 'a quote is never closed');
    }
    if (space === undefined)
      word = (word ?? '') + (single ?? double?.replace(/\\([^])/g, '$1') ?? escaped ?? plain ?? '');
    else if (word !== null) {
      words.push(word);
      word = null;
    }
  }
  return word === null ? words : [...words, word];
}
