/** The word that follows a label at the start of a line. */
export function wordAfter(text: string, label: string): string | null {
  const at = `\n${text}`.indexOf(`\n${label}`);
  return at < 0 ? null : (/\S+/.exec(text.slice(at + label.length))?.[0] ?? null);
}

export function numberAfter(text: string, label: string): number | null {
  const word = wordAfter(text, label);
  return word === null ? null : Number(word);
}
