import { dirname, join } from 'node:path';
import t from 'tap';
import { IDLE, IMAGE, startDocker } from '../../rigs/docker.js';
import { conformance } from '../conformance.js';
import { createBench } from './docker-rig.js';

const engine = await startDocker(t);

t.test('the docker actuator conforms', { skip: !engine }, async (t) => {
  const [, , { id: limited }] = await Promise.all(['db', 'batch', 'index'].map((name) => engine.run(name)));
  await engine.run('hasty', { StopTimeout: 0 });
  const { actuator, another, proxy, targets, member } = await createBench(t, engine, {
    db: {
      docker: { container: 'db', declare: { image: IMAGE, command: ['sh', '-c', IDLE] } },
      shed: { pause: ['batch'], limit: { index: 0.25 } },
    },
    batch: 'batch',
    index: 'index',
    hasty: { docker: { container: 'hasty', timeout: '3s' } },
  });

  function restarts(t, rule) {
    proxy[rule] = /\/restart/;
    t.teardown(() => (proxy[rule] = null));
    const before = proxy.seen(/\/restart/).length;
    return { begun: () => proxy.seen(/\/restart/).length > before };
  }

  await conformance(t, {
    actuator,
    target: targets.get('db'),
    capabilities: ['restart', 'redeploy', 'shed'],
    instance: async () => (await engine.inspect('db')).State.StartedAt,
    members: [member('batch'), member('index', 0.25)],
    isShed: async () => (await engine.inspect('batch')).State.Paused || engine.cpus(limited) !== null,
    hang: (t) => restarts(t, 'silent'),
    faults: {
      transient: () => ({
        actuator: another({ endpoint: { kind: 'socket', path: join(dirname(proxy.socket), 'none.sock') } }),
        detail: /there is no Docker socket at/,
      }),
      denied: (t) => ({ ...restarts(t, 'forbid'), detail: /^cannot restart db: .* forbids that call/ }),
      uncertain: (t) => ({ ...restarts(t, 'mute'), target: targets.get('hasty'), detail: /gave no answer in 3s/ }),
    },
  });
});
