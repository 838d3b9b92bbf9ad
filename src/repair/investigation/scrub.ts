const MASK = '[redacted]';

/** Credentials that the daemon was never told of, as source code and logs hold them. Group 1 is kept. */
const SHAPES = [
  /((?:passw(?:or)?d|passphrase|secret|token|credential|(?:api|access|private|signing)[_-]?key)\w{0,30}["'\]]{0,2}\s{0,4}(?::\s?\w{1,12}\s?=|:=|=>|[!=]==?|\|\||\?\?|[:=,])\s{0,4}[bru]?["'`])[^"'`]{4,}/gi,
  /()\b(?:sk-[\w-]{16,}|[sr]k_(?:live|test)_\w{12,}|gh[pousr]_\w{20,}|github_pat_\w{20,}|xox[a-z]-[\w-]{10,}|A[KS]IA[A-Z\d]{16}|AIza[\w-]{30,})/g,
  /()\beyJ[\w-]{8,}\.[\w-]{8,}(?:\.[\w-]*)?/g,
  /(\b(?:authorization|cookie)["']?: ?["']?)[^"']{8,}/gi,
  /(PRIVATE KEY-----).{16,}/g,
  // A line of a PEM body.
  /((?:^|["'`:]\s*))(?=[\w+/]*[A-Z])(?=[\w+/]*\d)[A-Za-z\d+/]{60,}={0,2}/g,
];

export function scrub(line: string): string {
  return SHAPES.reduce((text, shape) => text.replace(shape, `$1${MASK}`), line);
}
