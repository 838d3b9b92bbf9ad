import { clip, printable } from './printable.js';
import { KEY_CHARS, SecretIndex } from './secret-index.js';

const MASK = '[redacted]';
export const LINE_MAX_CHARS = 300;
/** How many lines one piece of evidence keeps. */
export const EVIDENCE_MAX_LINES = 40;

/** Credentials that give themselves away by what stands before them. Group 1 is kept. */
const SHAPES = [
  /(:\/\/[^\s:/@]{0,128}:)[^\s/@]+(?=@)/g,
  /\b((?:Bearer|Basic) )(?=[\w.~+/-]*[\d=])[\w.~+/=-]{12,}/g,
  /((?:password|passwd|secret|token|api[_-]?key|access[_-]?key|private[_-]?key)["']?(?:=|: ?)["']?)(?!\[redacted)[^\s"'&,;]{4,}/gi,
];
/** Most text has none of them, which one search shows. */
const ANY_SHAPE = new RegExp(SHAPES.map(({ source }) => source).join('|'), 'i');

/** The gate through which outside text comes in. It never forgets a secret: an old instance may still print one. */
export class Redactor {
  private readonly secrets = new SecretIndex();

  add(secrets: Iterable<string>): void {
    for (const secret of secrets) {
      const plain = printable(secret);
      if (plain.trim().length < KEY_CHARS) continue;
      const escaped = JSON.stringify(secret).slice(1, -1);
      // The way through bytes replaces lone surrogates, which have no URL form.
      const inUrl = [plain, secret].map((text) => encodeURIComponent(Buffer.from(text).toString()));
      // The third is how Node.js shows a string inside an object or an error.
      for (const form of [plain, escaped, escaped.replaceAll('\\"', '"'), ...inUrl]) this.secrets.add(form);
    }
  }

  /** Masks the known secrets and nothing else. It is for our own words, where `token: ...` names a setting. */
  mask(text: string): string {
    return this.secrets.replace(printable(text), MASK);
  }

  /** One printable line with no secret in it. It is cut last, so that no half of a secret is left standing. */
  clean(text: string, maxChars = LINE_MAX_CHARS): string {
    let line = this.mask(text);
    if (ANY_SHAPE.test(line)) for (const shape of SHAPES) line = line.replace(shape, `$1${MASK}`);
    return clip(line, maxChars);
  }
}
