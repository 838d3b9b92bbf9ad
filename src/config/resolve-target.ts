import { isPattern } from '../contracts/patterns.js';
import type { PatternSettings, Probe, ProbeCheck, ProcessSettings, Target } from '../contracts/settings.js';
import { CLASSES, DEFAULT_ROUTES } from '../contracts/words.js';
import { MINUTE_MS, SECOND_MS } from '../text/duration.js';
import { resolveDetectors } from './resolve-detectors.js';
import { resolveOuterRungs } from './resolve-rungs.js';
import type { PolicyConfig } from './schema/policy.js';
import type { ProbeConfig, ProcessConfig, TargetConfig } from './schema/target.js';
import type { Absolute } from './variables.js';

/** Its rungs are left empty, because they depend on the other targets. */
export function resolveTarget(name: string, own: TargetConfig, defaults: PolicyConfig, absolute: Absolute): Target {
  const routes = CLASSES.map((cause) => [
    cause,
    own.routes?.[cause] ?? defaults.routes?.[cause] ?? DEFAULT_ROUTES[cause],
  ]);
  const cwd = absolute(own.process?.cwd ?? '.');
  const env = own.process?.env ?? {};
  const windowMs = own.caps?.window ?? defaults.caps?.window ?? 10 * MINUTE_MS;
  return {
    name,
    mode: own.mode ?? defaults.mode ?? 'act',
    routes: Object.fromEntries(routes) as Target['routes'],
    caps: {
      max: own.caps?.max ?? defaults.caps?.max ?? 3,
      windowMs,
      retry: own.caps?.retry ?? defaults.caps?.retry ?? true,
    },
    backoffMs: own.backoff ?? defaults.backoff ?? [SECOND_MS, 4 * SECOND_MS, 16 * SECOND_MS],
    verify: {
      settleMs: own.verify?.settle ?? defaults.verify?.settle ?? SECOND_MS,
      timeoutMs: own.verify?.timeout ?? defaults.verify?.timeout ?? 30 * SECOND_MS,
      watchMs: own.verify?.watch ?? defaults.verify?.watch ?? 30 * MINUTE_MS,
      alertTimeoutMs: own.verify?.alertTimeout ?? defaults.verify?.alertTimeout ?? 10 * MINUTE_MS,
    },
    tries: own.tries ?? defaults.tries ?? 1,
    maxSteps: own.maxSteps ?? defaults.maxSteps ?? 6,
    maxAgeMs: own.maxAge ?? defaults.maxAge ?? 5 * MINUTE_MS,
    minConfidence: own.minConfidence ?? defaults.minConfidence ?? 0.5,
    pageAfterMs: own.pageAfter ?? defaults.pageAfter ?? 15 * MINUTE_MS,
    dependsOn: [...new Set(own.dependsOn)],
    priority: own.priority ?? 0,
    group: own.group ?? null,
    revision: own.revision === '' ? null : (own.revision ?? null),
    files: (own.files ?? []).map(({ path, from }) => ({ path: absolute(path), from: absolute(from) })),
    shed: {
      pause: [...new Set(own.shed?.pause)],
      stop: [...new Set(own.shed?.stop)],
      limit: new Map(Object.entries(own.shed?.limit ?? {})),
      forMs: own.shed?.for ?? 5 * MINUTE_MS,
    },
    probe: own.probe
      ? resolveProbe(own.probe, absolute, { cwd, env, inheritEnv: own.process?.inheritEnv ?? true })
      : null,
    process: own.process ? resolveProcess(own.process, cwd, env) : null,
    ...resolveOuterRungs(own, absolute),
    pidfile: own.pidfile ? absolute(own.pidfile) : null,
    ...resolveDetectors(own, defaults, absolute),
    rungs: [],
    pattern: isPattern(name) ? resolvePattern(name, own, windowMs) : null,
  };
}

function resolvePattern(name: string, { instances }: TargetConfig, windowMs: number): PatternSettings {
  return {
    name,
    max: instances?.max ?? 1000,
    ttlMs: instances?.ttl ?? 60 * MINUTE_MS,
    caps: { max: instances?.caps?.max ?? 10, windowMs: instances?.caps?.window ?? windowMs },
  };
}

function resolveProcess(own: ProcessConfig, cwd: string, env: Record<string, string>): ProcessSettings {
  return {
    argv: own.command,
    cwd,
    env,
    inheritEnv: own.inheritEnv ?? true,
    restart: own.restart ?? 'always',
    stop: { signal: own.stop?.signal ?? 'SIGTERM', graceMs: own.stop?.grace ?? 10 * SECOND_MS },
    logs: { maxBytes: own.logs?.maxSize ?? 10 * 1024 * 1024, keep: own.logs?.keep ?? 3 },
  };
}

/** What an exec probe shares with the target's process. */
type Surroundings = Pick<ProcessSettings, 'cwd' | 'env' | 'inheritEnv'>;

function resolveProbe(own: ProbeConfig, absolute: Absolute, surroundings: Surroundings): Probe {
  return {
    check: own.http ? httpCheckOf(own.http, own, absolute) : checkOf(own, surroundings),
    everyMs: own.every ?? 5 * SECOND_MS,
    timeoutMs: own.timeout ?? 2 * SECOND_MS,
    failures: own.failures ?? 3,
    startupMs: own.startup ?? null,
    slowMs: own.slow ?? null,
  };
}

function httpCheckOf(url: string, { headers, tls }: ProbeConfig, absolute: Absolute): ProbeCheck {
  return {
    kind: 'http',
    url,
    headers: Object.fromEntries(Object.entries(headers ?? {}).map(([name, value]) => [name.toLowerCase(), value])),
    tls: { caFile: tls?.ca ? absolute(tls.ca) : null, servername: tls?.servername ?? null },
  };
}

function checkOf({ tcp, exec }: ProbeConfig, surroundings: Surroundings): ProbeCheck {
  if (tcp) return { kind: 'tcp', address: tcp };
  return { kind: 'exec', argv: exec ?? [], ...surroundings };
}
