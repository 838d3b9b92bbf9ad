/** Shorter values are not looked for, and this many characters make the key of the index. */
export const KEY_CHARS = 4;
/** A secret longer than this may be cut by whoever prints or reads it, so its parts are looked for too. */
const LONG_CHARS = 256;
const PART_CHARS = 32;

/** What to look for, and where it stands in its secret. */
interface Part {
  readonly text: string;
  readonly secret: string;
  readonly offset: number;
}

/** It rolls: each character pushes the oldest of the four out. */
function nextKey(key: number, char: number): number {
  return ((key << 7) | (char & 0x7f)) & 0xfffffff;
}

/** Finds known secrets in a text. One regular expression for all of them would have a limit on their size. */
export class SecretIndex {
  private readonly byKey = new Map<number, Part[]>();
  private readonly known = new Set<string>();

  add(secret: string): void {
    if (this.known.has(secret)) return;
    this.known.add(secret);
    this.insert({ text: secret, secret, offset: 0 });
    if (secret.length <= LONG_CHARS) return;
    // Parts that are alike, and have the same neighbours, would find the same text.
    const offsets = new Map<string, number>();
    for (let offset = 0; offset + PART_CHARS <= secret.length; offset += PART_CHARS)
      offsets.set(secret.slice(Math.max(0, offset - PART_CHARS), offset + 2 * PART_CHARS), offset);
    for (const offset of offsets.values())
      this.insert({ text: secret.slice(offset, offset + PART_CHARS), secret, offset });
  }

  replace(line: string, mask: string): string {
    let masked = '';
    let end = 0;
    for (const [from, to] of this.spansIn(line).sort(([a], [b]) => a - b)) {
      if (from >= end) masked += line.slice(end, from) + mask;
      end = Math.max(end, to);
    }
    return masked + line.slice(end);
  }

  /** They may overlap, since a match also grows backwards. */
  private spansIn(line: string): [from: number, to: number][] {
    const spans: [number, number][] = [];
    for (let last = 0, key = 0; last < line.length; last++) {
      key = nextKey(key, line.charCodeAt(last));
      const parts = this.byKey.get(key);
      const at = last + 1 - KEY_CHARS;
      if (!parts || at < 0) continue;
      for (const { text, secret, offset } of parts) {
        let [from, to] = [at, at + text.length];
        const [least, most] = [Math.max(0, from - PART_CHARS), Math.min(line.length, to + PART_CHARS)];
        const prior = spans.at(-1);
        if ((prior && prior[0] <= least && most <= prior[1]) || !line.startsWith(text, at)) continue;
        // The match grows both ways while the line goes on as the secret does, as far as the next part reaches.
        const shift = offset - at;
        while (from > least && line[from - 1] === secret[from - 1 + shift]) from--;
        while (to < most && line[to] === secret[to + shift]) to++;
        // Very many parts may match one run of a character, so what overlaps is joined at once.
        if (prior && from < prior[1]) spans[spans.length - 1] = [Math.min(prior[0], from), Math.max(prior[1], to)];
        else spans.push([from, to]);
      }
    }
    return spans;
  }

  private insert(part: Part): void {
    let key = 0;
    for (let at = 0; at < KEY_CHARS; at++) key = nextKey(key, part.text.charCodeAt(at));
    const parts = this.byKey.get(key);
    if (parts) parts.push(part);
    else this.byKey.set(key, [part]);
  }
}
