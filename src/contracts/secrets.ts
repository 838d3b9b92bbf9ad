import { percentDecoded } from '../text/percent-decoded.js';

/** Hiding anything shorter would riddle ordinary text with holes. */
export const SECRET_MIN_CHARS = 4;
const SUSPECT_MIN_CHARS = 8;

const SECRET_NAME =
  /secret|token|passw(or)?d|passphrase|credential|(api|access|private)key|authorization|webhook|(^|_)(pass|pw|key|auth|creds?|dsn|salt|cookie|jwt|pat|pin|seed)s?\d*(_|$)|._pwd$/;
/** TOKEN_FILE says where a secret is and AUTH_MODE how it is used; neither holds one. */
const ABOUT_A_SECRET =
  /_(file|path|dir|sock|socket|host|port|mode|method|type|enabled|ttl|timeout|length|parallelism)$/;
const TRIVIAL = /^(true|false|yes|no|on|off|none|null|\d{1,4})$/i;

const PATH = /^(~|\.{1,2})?\/[\w.@/:-]*$/;
const HARMLESS = [
  /^-?\d+(\.\d+)*$/,
  /^([\w.-]*|\[[\da-f:]+\]):\d{1,5}$/i,
  /^[a-z][a-z\d+.-]*:\/\/[^\s@?#;=]*$/i,
  /^[a-z]{1,20}$/,
  /^[a-z_.-]+(\/[a-z\d_.-]+)+$/,
  /^--?[a-z][\w.:=/+-]*(\s+--?[a-z][\w.:=/+-]*)*$/i,
];

const URL_USERINFO = /:\/\/([^\s/]+)@/g;
/** A slash in a password should be escaped, and often is not. */
const URL_LOOSE_PASSWORD = /:\/\/[^\s/:@]*:(?!\d+\/)([^\s@]{1,512})@/g;
const KEYED_SECRET =
  /(?:password|passwd|pwd|secret|token|(?:api|access|account)[_-]?key|signature|\bsig|\bkey|\bpass)\s*=\s*(?:"([^"]*)"|'([^']*)'|\{([^{}]*)\}|([^\s;&]+))/gi;
const AUTH_SCHEME = /^(?:bearer|basic|token)\s+(\S+)$/i;

/** The values in an environment that must never be shown. `declared` variables are suspect whatever their name. */
export function secretsIn(env: Record<string, string | undefined>, { declared }: { declared: boolean }): string[] {
  const found = Object.entries(env).flatMap(([name, raw]) => {
    const value = raw?.trim() ?? '';
    const suspect = declared && value.length >= SUSPECT_MIN_CHARS && !isHarmless(value);
    return suspect || isNamedSecret(name, value) ? formsOfSecret(value) : credentialsIn(value);
  });
  return [...new Set(found.filter((secret) => !TRIVIAL.test(secret)))];
}

/** A known secret, and the parts of it that a program may print alone. */
export function formsOfSecret(value: string): string[] {
  const lines = value.split(/[\r\n]+/).map((line) => line.trim());
  return [value, ...lines, AUTH_SCHEME.exec(value)?.[1] ?? '', ...credentialsIn(value)].filter(isLongEnough);
}

/** Passwords and tokens inside URLs, connection strings and flags, both as written and decoded. */
export function credentialsIn(text: string): string[] {
  const found = [
    // With no colon the whole user part is a token, as in nats://TOKEN@host.
    ...[...text.matchAll(URL_USERINFO)].map(([, userinfo = '']) => userinfo.slice(userinfo.indexOf(':') + 1)),
    ...[...text.matchAll(URL_LOOSE_PASSWORD)].map(([, password = '']) => password),
    ...[...text.matchAll(KEYED_SECRET)].map((match) => match.slice(1).join('')),
  ];
  return found
    .flatMap((secret) => [secret, percentDecoded(secret)])
    .filter((it) => isLongEnough(it) && !TRIVIAL.test(it));
}

function isNamedSecret(name: string, value: string): boolean {
  const words = name
    .replace(/([a-z])([A-Z])/g, '$1_$2')
    .replace(/[.-]/g, '_')
    .toLowerCase();
  if (/(password|secret)$/.test(words)) return true;
  return SECRET_NAME.test(words) && !ABOUT_A_SECRET.test(words) && !isPath(value);
}

/** One base64 key in 64 starts with a slash, so mixed case with no dot, dash or underscore is not taken for a path. */
function isPath(value: string): boolean {
  return PATH.test(value) && !(/^[A-Za-z\d/]+$/.test(value) && /[A-Z]/.test(value) && !value.startsWith('/Users/'));
}

function isHarmless(value: string): boolean {
  return isPath(value) || HARMLESS.some((pattern) => pattern.test(value));
}

function isLongEnough(secret: string): boolean {
  return secret.length >= SECRET_MIN_CHARS;
}

/** Whatever may be a secret in some declared commands and their environment. */
export function secretsOfCommands(
  env: Readonly<Record<string, string>> = {},
  ...commands: (readonly string[] | null | undefined)[]
): string[] {
  return [...secretsIn(env, { declared: true }), ...commands.flatMap((argv) => argv ?? []).flatMap(credentialsIn)];
}
