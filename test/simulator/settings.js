import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { loadSettings } from '../../dist/app/settings.js';

export const WORKERS = ['worker-1', 'worker-2', 'worker-3'];
export const REPLICAS = ['web-1', 'web-2'];
export const CONTAINERS = { queue: 'broker', 'queue-admin': 'broker' };
export const SECRET = 'hunter2-correct-horse';

/** What a reload may change. The limits stay, so that a check knows which of them applied. */
function variant(random, plain, startup) {
  const pick = (choices) => (plain ? choices[0] : random.pick(choices));
  const mode = () => pick(['act', 'act', 'act', 'act', 'act', 'ask', 'ask', 'dry-run']);
  const probe = { tcp: 80, every: '10s', failures: 2, startup };
  const child = (more) => ({ process: { command: 'serve' }, probe, mode: mode(), ...more });
  const crash = () =>
    pick([
      ['restart'],
      ['restart'],
      ['restart', 'redeploy'],
      ['stabilise-service'],
      ['bounce', 'restart'],
      ['restart', 'page'],
    ]);
  const permission = () => pick(['automatic', 'automatic', 'automatic', 'automatic', 'ask', 'ask', 'manual', 'never']);
  return {
    drills: { enabled: true },
    storm: { cooldown: '30s' },
    docker: { enabled: true, allow: pick([['restart', 'redeploy'], ['restart']]) },
    nats: { url: '127.0.0.1:1' },
    skills: {
      vacuum: { scan: 'scan', remediate: 'vacuum', verify: 'verify', heavy: pick([false, true]) },
      bounce: { remediate: 'bounce', tags: ['restarts_service'] },
      flush: { scan: 'scan', remediate: 'flush', repeatable: true },
    },
    policy: {
      maxPlans: 2,
      approvalTtl: '2m',
      skills: {
        vacuum: { permission: permission(), rate: { max: 2, window: '5m' } },
        bounce: permission(),
        flush: permission(),
        redeploy: pick(['automatic', 'automatic', 'automatic', 'ask', 'manual']),
      },
    },
    targets: {
      db: child({ priority: 9, routes: { contention: ['vacuum', 'flush', 'page'] } }),
      api: child({
        priority: 5,
        dependsOn: ['db'],
        shed: { pause: ['batch'], stop: ['indexer'], for: '40s' },
        routes: { crash: crash(), contention: pick([['shed'], ['flush', 'shed'], ['rebalance-load']]) },
        ...pick([{}, { controller: { name: 'orchestrator' } }]),
      }),
      batch: { process: { command: 'work', restart: 'on-failure' }, priority: -1, mode: mode() },
      indexer: child({ priority: -2, routes: { contention: ['flush'] } }),
      'web-1': child({ routes: { crash: crash(), contention: ['vacuum'] } }),
      'web-2': child({ dependsOn: pick([[], ['api']]) }),
      queue: {
        controller: { name: 'orchestrator' },
        exec: { restart: 'bounce' },
        docker: { container: 'broker' },
        probe,
        mode: mode(),
        routes: { crash: crash() },
      },
      ...pick([{ 'queue-admin': { docker: { container: 'broker' }, dependsOn: pick([[], ['db']]) } }, {}]),
      'worker-*': {
        controller: { name: 'orchestrator' },
        mode: mode(),
        instances: { ttl: '3m', caps: { max: 4, window: '2m' } },
      },
    },
  };
}

function load(config) {
  const folder = mkdtempSync(join(tmpdir(), 'remedyd-sim-'));
  try {
    const file = join(folder, 'remedyd.json');
    writeFileSync(file, JSON.stringify(config));
    const { settings } = loadSettings(file, {});
    // The group itself is the simulated cluster's to keep.
    const grouped = ([name, target]) => [name, REPLICAS.includes(name) ? { ...target, group: 'web' } : target];
    return { ...settings, targets: new Map([...settings.targets].map(grouped)) };
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** The configurations that one run goes between. Waits are short, so that a few minutes pass every one of them. */
export function configurations(random, plain = false) {
  const retry = plain || random.pick([true, true, true, true, '8s', '45s', false]);
  const startup = plain || random.chance(0.5) ? '15s' : undefined;
  const defaults = {
    caps: { max: plain ? 3 : random.between(2, 4), window: '2m', retry },
    backoff: ['1s', '4s', '16s'],
    verify: { timeout: '10s', watch: '1m', alertTimeout: '1m' },
    tries: plain ? 1 : random.between(1, 2),
    maxAge: '1m',
    pageAfter: '3m',
  };
  return Array.from({ length: plain ? 1 : 2 }, () => load({ ...variant(random, plain, startup), defaults }));
}
