// Which variables hold the daemon's own credentials. They are known by their values, since any name may be used.
import type { ChannelSettings } from '../contracts/notify-settings.js';
import { tokenDigest } from '../contracts/roles.js';
import { credentialsIn, formsOfSecret, secretsIn } from '../contracts/secrets.js';
import type { Settings } from '../contracts/settings.js';
import { connectionSecrets } from './declared-secrets.js';
import type { Env, Filled } from './variables.js';

type Declared = Omit<Settings, 'secrets' | 'credentialVariables'>;

const SDK_VARIABLES = { anthropic: ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN'], openai: ['OPENAI_API_KEY'] } as const;
/** A shorter credential, such as the password "postgres", may occur inside another value by chance. */
const UNMISTAKABLE_CHARS = 16;
const ORIGIN = /^[a-z][a-z\d+.-]*:\/\/[^/?#]*\/?/i;

/** `filled` is each value of the configuration that refers to a variable. */
export function credentialVariables(settings: Declared, filled: readonly Filled[], env: Env): string[] {
  const credentials = ownCredentials(settings);
  const valueOf = (name: string): string => env[name]?.trim() ?? '';
  const parts = filled.flatMap(({ text, names }) => {
    const within = credentials.filter((credential) => text.includes(credential));
    return names.filter((name) => within.some((credential) => isSecretPart(valueOf(name), credential)));
  });
  const values = [...credentials, ...parts.flatMap((name) => secretsIn({ [name]: env[name] }, { declared: true }))];
  const digests = new Set(settings.access.tokens.map(({ sha256 }) => sha256));
  const byName = new Set([
    'REMEDYD_TOKEN',
    ...settings.investigation.models.flatMap(({ provider }) => SDK_VARIABLES[provider]),
    ...parts,
  ]);
  return Object.keys(env).filter(
    (name) => byName.has(name) || digests.has(tokenDigest(valueOf(name))) || holdsAny(valueOf(name), values),
  );
}

function ownCredentials(settings: Declared): string[] {
  const { notify, access, investigation, repair, codeFix } = settings;
  const whole = [
    ...[...notify.channels.values()].flatMap(channelCredentials),
    notify.heartbeat?.url,
    ...access.tokens.map(({ token }) => token),
    ...investigation.models.map(({ apiKey }) => apiKey),
    repair.github.token,
  ].flatMap((credential) => (credential ? [credential.trim()] : []));
  return [
    ...whole,
    ...whole.flatMap(formsOfSecret),
    ...connectionSecrets(settings),
    ...investigation.models.flatMap(({ url }) => credentialsIn(url)),
    ...secretsIn(codeFix.agent?.env ?? {}, { declared: false }),
  ].filter((credential) => credential !== '');
}

/** A header such as `x-stage: production` is none, or NODE_ENV would count as a copy of it. */
function channelCredentials({ service, url, headers }: ChannelSettings): string[] {
  const keys = service.kind === 'webhook' ? service.secrets : service.kind === 'pagerduty' ? [service.routingKey] : [];
  return [url, ...keys, ...secretsIn(headers, { declared: true })];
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
