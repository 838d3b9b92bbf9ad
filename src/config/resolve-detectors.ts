import { fileURLToPath } from 'node:url';
import { PROXY_PROBE_PATH, type ProxySettings } from '../contracts/detector-settings.js';
import type { Target } from '../contracts/settings.js';
import { authorityOf } from '../sys/address.js';
import { MINUTE_MS, SECOND_MS } from '../text/duration.js';
import type { PolicyConfig } from './schema/policy.js';
import type { TargetConfig } from './schema/target.js';
import type { Absolute } from './variables.js';

const PROXY_MAIN = fileURLToPath(new URL('../proxy/main.js', import.meta.url));

type Detectors = Pick<Target, 'accessLogs' | 'errors' | 'proxy' | 'job' | 'driftEveryMs'>;

export function resolveDetectors(own: TargetConfig, defaults: PolicyConfig, absolute: Absolute): Detectors {
  const { proxy, job } = own;
  const drifts = own.drift?.enabled ?? defaults.drift?.enabled ?? true;
  return {
    accessLogs: [...new Set(own.accessLog?.map(absolute))],
    errors: {
      count: own.errors?.count ?? defaults.errors?.count ?? 3,
      windowMs: own.errors?.window ?? defaults.errors?.window ?? 10 * MINUTE_MS,
      share: own.errors?.share ?? defaults.errors?.share ?? 0,
      maxRoutes: own.errors?.maxRoutes ?? defaults.errors?.maxRoutes ?? 1000,
    },
    proxy: proxy
      ? {
          listen: proxy.listen,
          upstream: proxy.upstream,
          hold: { timeoutMs: proxy.hold?.timeout ?? 30 * SECOND_MS, max: proxy.hold?.max ?? 1000 },
          timeoutMs: proxy.timeout ?? MINUTE_MS,
          shed: proxy.shed ?? [],
        }
      : null,
    job: job
      ? {
          schedule: job.schedule,
          timezone: job.timezone ?? null,
          argv: job.command ?? null,
          cwd: absolute(job.cwd ?? '.'),
          env: job.env ?? {},
          timeoutMs: job.timeout ?? 60 * MINUTE_MS,
          graceMs: job.grace ?? 5 * MINUTE_MS,
          failures: job.failures ?? 2,
        }
      : null,
    driftEveryMs: drifts ? (own.drift?.every ?? defaults.drift?.every ?? 5 * SECOND_MS) : null,
  };
}

/** A front proxy is an ordinary child, so it is restarted, adopted, logged and redeployed like any other. */
export function proxyTargetConfig(name: string, proxy: ProxySettings, stateDir: string): TargetConfig {
  const { host, port } = proxy.listen;
  const reachable = host === '0.0.0.0' ? '127.0.0.1' : host === '::' ? '::1' : host;
  return {
    mode: 'act',
    routes: { crash: ['restart'] },
    process: { command: [process.execPath, PROXY_MAIN, JSON.stringify({ target: name, stateDir, ...proxy })] },
    probe: { http: `http://${authorityOf({ host: reachable, port })}${PROXY_PROBE_PATH}` },
  };
}
