// Which variables hold the daemon's own credentials. They are known by their values, since any name may be used.
import { tokenDigest } from '../contracts/roles.js';
import { credentialsIn, formsOfSecret, secretsIn } from '../contracts/secrets.js';
import type { Credentials } from './section.js';
import type { Env, Filled } from './variables.js';

/** A shorter credential, such as the password "postgres", may occur inside another value by chance. */
const UNMISTAKABLE_CHARS = 16;
const ORIGIN = /^[a-z][a-z\d+.-]*:\/\/[^/?#]*\/?/i;

/** `filled` is each value of the configuration that refers to a variable. */
export function credentialVariables(own: readonly Credentials[], filled: readonly Filled[], env: Env): string[] {
  const whole = own.flatMap((each) => each.whole ?? []).flatMap((value) => (value ? [value.trim()] : []));
  const credentials = [...whole, ...whole.flatMap(formsOfSecret), ...own.flatMap((each) => each.parts ?? [])].filter(
    Boolean,
  );
  const valueOf = (name: string): string => env[name]?.trim() ?? '';
  const parts = filled.flatMap(({ text, names }) => {
    const within = credentials.filter((credential) => text.includes(credential));
    return names.filter((name) => within.some((credential) => isSecretPart(valueOf(name), credential)));
  });
  const values = [...credentials, ...parts.flatMap((name) => secretsIn({ [name]: env[name] }, { declared: true }))];
  const digests = new Set(own.flatMap((each) => each.digests ?? []));
  const byName = new Set(['REMEDYD_TOKEN', ...own.flatMap((each) => each.variables ?? []), ...parts]);
  return Object.keys(env).filter(
    (name) => byName.has(name) || digests.has(tokenDigest(valueOf(name))) || holdsAny(valueOf(name), values),
  );
}

/** In `https://${HOST}/hooks/${KEY}` the key is secret, and the host is not. */
function isSecretPart(value: string, credential: string): boolean {
  return value !== '' && credential.includes(value) && !originOf(credential).includes(value);
}

function holdsAny(value: string, credentials: readonly string[]): boolean {
  const forms = [value, ...credentialsIn(value)];
  return credentials.some(
    (credential) =>
      forms.includes(credential) ||
      (credential.length >= UNMISTAKABLE_CHARS && originOf(credential) !== credential && value.includes(credential)),
  );
}

function originOf(text: string): string {
  return ORIGIN.exec(text)?.[0] ?? '';
}
