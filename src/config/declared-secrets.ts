import { credentialsIn, formsOfSecret, secretsIn } from '../contracts/secrets.js';
import type { Settings, Target } from '../contracts/settings.js';

/** Headers that hold no secret, and whose values are words that logs and pages need. */
const PLAIN_HEADER =
  /^(host|origin|user-agent|connection|cache-control|content-type|accept(-\w+)?|x-forwarded-(for|host|port|proto))$/;

/** Whatever in the configuration may be a secret. */
export function declaredSecrets(settings: Pick<Settings, 'nats' | 'actuators' | 'targets' | 'patterns'>): string[] {
  const { targets, patterns } = settings;
  return [...connectionSecrets(settings), ...[...targets.values(), ...patterns.values()].flatMap(secretsOfTarget)];
}

/** What the daemon itself shows to NATS, and to whatever a user's actuator talks to. */
export function connectionSecrets({ nats, actuators }: Pick<Settings, 'nats' | 'actuators'>): string[] {
  return [
    ...[nats?.token ?? '', nats?.password ?? ''].flatMap(formsOfSecret),
    ...(nats?.servers ?? []).flatMap((server) => credentialsIn(server.includes('://') ? server : `nats://${server}`)),
    ...[...actuators.values()].flatMap(({ options }) => secretsOfOptions(options, '')),
  ];
}

function secretsOfTarget({ process, probe, exec, docker, custom, job }: Target): string[] {
  const check = probe?.check;
  const container = docker?.declaration?.kind === 'inline' ? docker.declaration.container : undefined;
  const commands = [
    process?.argv,
    job?.argv,
    check?.kind === 'http' ? [check.url] : check?.kind === 'exec' ? check.argv : [],
    ...Object.values(exec?.commands ?? {}),
    container?.command,
    container?.entrypoint,
  ];
  return [
    ...[process, exec, container, job].flatMap((section) => secretsIn(section?.env ?? {}, { declared: true })),
    ...Object.entries(check?.kind === 'http' ? check.headers : {}).flatMap(([name, value]) =>
      PLAIN_HEADER.test(name) ? [] : secretsIn({ secret: value }, { declared: true }),
    ),
    ...commands.flatMap((argv) => argv ?? []).flatMap(credentialsIn),
    ...[...custom.values()].flatMap((options) => secretsOfOptions(options, '')),
  ];
}

/** Options have no known shape, so each value is judged by the nearest key above it. */
function secretsOfOptions(value: unknown, key: string): string[] {
  if (typeof value === 'string' || typeof value === 'number') {
    return secretsIn({ [key]: String(value) }, { declared: false });
  }
  if (Array.isArray(value)) return value.flatMap((item) => secretsOfOptions(item, key));
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([name, inner]) => secretsOfOptions(inner, name));
}
