import { distance } from 'fastest-levenshtein';
import { squeeze } from './words.js';

const letters = (word: string): string => word.split('').sort().join('');

/** The known word that `word` is most likely a misspelling of. */
export function closest(word: string, known: Iterable<string>): string | undefined {
  if (word.length > 128) return undefined;
  const typed = squeeze(word);
  let best: string | undefined;
  let bestEdits = Math.min(3, Math.max(1, Math.floor(typed.length / 3))) + 1;
  for (const candidate of known) {
    const wanted = squeeze(candidate);
    let edits = distance(typed, wanted);
    // Two swapped letters are one slip, though they cost two edits.
    if (edits === 2 && letters(typed) === letters(wanted)) edits = 1;
    if (edits < bestEdits) [best, bestEdits] = [candidate, edits];
  }
  return best;
}

/** The end of an error message; empty if nothing is close. */
export function didYouMean(word: string, known: Iterable<string>): string {
  const match = closest(word, known);
  return match === undefined ? '' : `; did you mean "${match}"?`;
}
