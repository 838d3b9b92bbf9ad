import { proxyTargetName, UNMATCHED_ALERTS } from '../contracts/detector-settings.js';
import { rungsFor } from '../contracts/rungs.js';
import { secretsIn } from '../contracts/secrets.js';
import type { FeatureSettings, NatsSettings, Settings, Target } from '../contracts/settings.js';
import { DEFAULT_NAME, subjects } from '../contracts/subjects.js';
import { credentialVariables } from './credentials.js';
import { connectionSecrets, declaredSecrets } from './declared-secrets.js';
import { sortByDependency } from './dependencies.js';
import { DEFAULT_STATE_DIR } from './locate.js';
import { proxyTargetConfig } from './resolve-detectors.js';
import { resolveActuators, resolveDocker, resolveTls } from './resolve-rungs.js';
import { resolveTarget } from './resolve-target.js';
import type { Config } from './schema/top.js';
import type { Section } from './section.js';
import { resolvePath, type Absolute, type Env, type Filled } from './variables.js';

/** Applies the defaults, and makes paths absolute from `folder`. */
export function resolveSettings(
  sections: readonly Section[],
  config: Config,
  file: string | null,
  folder: string,
  env: Env,
  filled: readonly Filled[],
): Settings {
  const absolute: Absolute = (path) => resolvePath(folder, path, env);
  const name = config.name ?? DEFAULT_NAME;
  const defaults = { ...config.defaults, mode: config.defaults?.mode ?? config.mode };
  const stateDir = absolute(config.state ?? DEFAULT_STATE_DIR);
  const written = Object.entries(config.targets).map(([key, own]) => resolveTarget(key, own ?? {}, defaults, absolute));
  const proxies = written.flatMap(({ name: key, proxy, pattern, process }) => {
    if (!proxy || pattern) return [];
    const front = resolveTarget(proxyTargetName(key), proxyTargetConfig(key, proxy, stateDir), defaults, absolute);
    const isolated = process?.inheritEnv === false;
    return [{ ...front, process: front.process && { ...front.process, ...(isolated && { isolated }) } }];
  });
  const declared = [...proxies, ...written];
  const nats = config.nats ? resolveNats(config.nats, name, absolute) : null;
  const docker = resolveDocker(config.docker ?? {}, absolute);
  const actuators = resolveActuators(config, absolute);
  const reach = { targets: byName(declared), docker, actuators };
  const all = declared.map((target) => ({ ...target, rungs: rungsFor(target, reach) }));
  const context = { absolute, env, stateDir, targets: byName(all) };
  const parts = sections.map((section) => ({ section, resolved: section.resolve(config, context) }));
  const features = Object.fromEntries(
    parts.map(({ section, resolved }) => [section.name, resolved]),
  ) as unknown as FeatureSettings;
  const secrets = parts.flatMap(({ section, resolved }) => section.secrets?.(resolved) ?? []);
  const credentials = parts.flatMap(({ section, resolved }) => section.credentials?.(resolved) ?? []);
  const { enabled, minTargets, share, cooldown } = config.storm ?? {};
  const settings = {
    ...features,
    file,
    name,
    stateDir,
    listen: config.listen ?? { host: '127.0.0.1', port: 7600 },
    url: config.url?.replace(/\/$/, '') ?? null,
    onShutdown: config.onShutdown ?? 'stop',
    historyKeep: config.history?.keep ?? 100_000,
    nats,
    storm:
      enabled === false ? null : { minTargets: minTargets ?? 4, share: share ?? 0.5, cooldownMs: cooldown ?? 60_000 },
    drills: config.drills?.enabled ?? false,
    alerts: config.alerts ?? [],
    unmatchedAlerts: resolveTarget(UNMATCHED_ALERTS, {}, defaults, absolute),
    docker,
    actuators,
    patterns: byName(all.filter(({ pattern }) => pattern)),
    targets: byName(sortByDependency(all.filter(({ pattern }) => !pattern)).order),
  };
  return {
    ...settings,
    secrets: [...new Set([...declaredSecrets(settings), ...secrets, ...secretsIn(env, { declared: false })])],
    credentialVariables: credentialVariables([{ parts: connectionSecrets(settings) }, ...credentials], filled, env),
  };
}

function byName(targets: readonly Target[]): Map<string, Target> {
  return new Map(targets.map((target) => [target.name, target]));
}

function resolveNats(nats: NonNullable<Config['nats']>, name: string, absolute: Absolute): NatsSettings {
  const password = nats.password ?? nats.pass;
  return {
    servers: nats.url,
    ...(nats.token && { token: nats.token }),
    ...(nats.user && { user: nats.user }),
    ...(password && { password }),
    ...(nats.creds && { credsFile: absolute(nats.creds) }),
    ...(nats.tls && { tls: resolveTls(nats.tls, absolute) }),
    ...(nats.stream && { stream: nats.stream }),
    ...(nats.replicas && { replicas: nats.replicas }),
    subject: nats.subject ?? subjects.diagnosis(name),
  };
}
