import { sortByDependency } from './dependencies.js';
import { checkDetectors } from './detector-checks.js';
import type { Damage, Loaded } from './loaded.js';
import { faultOfPath } from './on-disk.js';
import type { KeyPath, Problem, Quote } from './problems.js';
import type { TlsFiles } from './resolve-rungs.js';
import type { Section } from './section.js';
import { checkTargets } from './target-checks.js';

/** What is wrong between keys. */
export function crossCheck(loaded: Loaded, damage: Damage, sections: readonly Section[]): Problem[] {
  const { config, settings, quote } = loaded;
  const declared = Object.keys(config.targets).flatMap((name) => settings.targets.get(name) ?? []);
  return [
    ...checkNats(loaded),
    ...checkDocker(loaded),
    ...[...settings.actuators].flatMap(([name, { module }]) => checkFile(['actuators', name, 'module'], module, quote)),
    ...sortByDependency(declared).cycles.map((cycle) => ({
      path: ['targets', cycle[0] ?? '', 'dependsOn'],
      message: `dependency cycle: ${cycle.join(' -> ')}`,
    })),
    ...checkTargets(loaded, damage),
    ...sections.flatMap((section) => [...(section.problems?.(loaded, damage) ?? [])]),
    ...checkDetectors(loaded, damage.sections.has('targets')),
  ];
}

function* checkNats({ config, settings, quote }: Loaded): Generator<Problem> {
  const { nats } = settings;
  if (!nats) return;
  if (nats.token && nats.user) yield { path: ['nats', 'token'], message: 'give either token or user, not both' };
  if (config.nats?.password && config.nats.pass) {
    yield { path: ['nats', 'pass'], message: 'is another spelling of password; give only one' };
  }
  if (nats.password && !nats.user) yield { path: ['nats', 'user'], message: 'is required with a password' };
  yield* checkFile(['nats', 'creds'], nats.credsFile, quote);
  yield* checkTls(['nats', 'tls'], nats.tls ?? {}, quote);
}

function* checkDocker({ config, settings, quote }: Loaded): Generator<Problem> {
  const { endpoint } = settings.docker;
  const path = ['docker', 'tls'];
  if (endpoint.kind === 'tcp') yield* checkTls(path, endpoint.tls ?? {}, quote);
  else if (config.docker?.tls) yield { path, message: 'applies only when socket is tcp://HOST:PORT' };
}

function* checkTls(path: KeyPath, { caFile, certFile, keyFile }: TlsFiles, quote: Quote): Generator<Problem> {
  if (Boolean(certFile) !== Boolean(keyFile)) yield { path, message: 'cert and key must be given together' };
  yield* checkFile([...path, 'ca'], caFile, quote);
  yield* checkFile([...path, 'cert'], certFile, quote);
  yield* checkFile([...path, 'key'], keyFile, quote);
}

function checkFile(path: KeyPath, file: string | undefined, quote: Quote): Problem[] {
  const fault = file && faultOfPath(file, 'file');
  return fault ? [{ path, message: `expected a file, but ${quote(path, file)} ${fault}` }] : [];
}
