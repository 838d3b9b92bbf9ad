import { clip, printable } from './printable.js';

const MASK = '[redacted]';
export const LINE_MAX_CHARS = 300;
/** How many lines one piece of evidence keeps. */
export const EVIDENCE_MAX_LINES = 40;

/** Credentials that give themselves away by what stands before them. Group 1 is kept. */
const SHAPES = [
  /(:\/\/[^\s:/@]{0,128}:)[^\s/@]{1,256}(?=@)/g,
  /\b((?:Bearer|Basic) )(?=[\w.~+/-]*[\d=])[\w.~+/=-]{12,}/g,
  /((?:password|passwd|secret|token|api[_-]?key|access[_-]?key|private[_-]?key)["']?(?:=|: ?)["']?)(?!\[redacted)[^\s"'&,;]{4,}/gi,
];
/** Most text has none of them, which one search shows. */
const ANY_SHAPE = new RegExp(SHAPES.map(({ source }) => source).join('|'), 'i');

/** Secrets may overlap, so the search goes on inside each one that it finds. */
function mask(line: string, known: RegExp): string {
  let masked = '';
  let end = 0;
  for (let match = known.exec(line); match; match = known.exec(line)) {
    if (match.index >= end) masked += line.slice(end, match.index) + MASK;
    end = Math.max(end, known.lastIndex);
    known.lastIndex = match.index + 1;
  }
  return masked + line.slice(end);
}

/** The gate through which outside text comes in. It never forgets a secret: an old instance may still print one. */
export class Redactor {
  private readonly secrets = new Set<string>();
  private known: RegExp | null = null;

  add(secrets: Iterable<string>): void {
    const before = this.secrets.size;
    for (const secret of secrets) {
      const plain = printable(secret);
      if (plain.trim().length < 4) continue;
      for (const form of [plain, JSON.stringify(secret).slice(1, -1), encodeURIComponent(plain)])
        this.secrets.add(form);
    }
    if (this.secrets.size > before) this.known = null;
  }

  /** One printable line with no secret in it. It is cut last, so that no half of a secret is left standing. */
  clean(text: string, maxChars = LINE_MAX_CHARS): string {
    let line = printable(text);
    if (this.secrets.size > 0) line = mask(line, (this.known ??= this.compile()));
    if (ANY_SHAPE.test(line)) for (const shape of SHAPES) line = line.replace(shape, `$1${MASK}`);
    return clip(line, maxChars);
  }

  private compile(): RegExp {
    const longestFirst = [...this.secrets].sort((a, b) => b.length - a.length);
    return new RegExp(longestFirst.map((secret) => secret.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')).join('|'), 'g');
  }
}
