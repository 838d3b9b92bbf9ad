import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { CHECKED, sicken } from '../rungs/docker/docker-rig.js';
import { containerSite } from '../rungs/docker/containers.js';
import { startDocker } from '../rigs/docker.js';
import { median, quantile } from './report.js';

const LISTENER = fileURLToPath(new URL('docker-listener.js', import.meta.url));
const BARE = 'bare dockerode listener';
const GOAL_MS = 50;
/** Lets the engine finish with one restart before the next is provoked. */
const BETWEEN_TRIALS_MS = 300;

/** Both times are taken at the proxy: when it passes the event on, and when the restart call reaches it. */
function timed(proxy) {
  const eventsAtMs = [];
  proxy.rewrite = (chunk, { line }) => {
    if (line.includes('/events') && chunk.includes('health_status: unhealthy')) eventsAtMs.push(performance.now());
    return chunk;
  };
  return () => proxy.seen(/\/restart/).map(({ atMs }) => atMs - eventsAtMs.findLast((eventMs) => eventMs < atMs));
}

export async function docker(scope, report, { trials }) {
  report.heading('From the unhealthy event to the restart call');
  const engine = await startDocker({
    ...scope,
    name: 'docker',
    pass: (_, { skip }) => report.paragraph(`Skipped: ${skip}`),
  });
  if (!engine) return;
  await Promise.all(['ours', 'bare'].map((name) => engine.run(name, CHECKED)));
  const site = await containerSite(scope, engine, { targets: { ours: 'ours' }, defaults: { caps: { max: 100_000 } } });
  const proxy = await engine.proxy(scope);
  const contenders = [
    { name: 'remedyd', container: 'ours', samplesMs: timed(site.proxy) },
    { name: BARE, container: 'bare', samplesMs: timed(proxy) },
  ];
  await site.start();
  site.spawn(process.execPath, [LISTENER, proxy.socket, 'bare'], { stdio: 'ignore' });
  await site.until(() => proxy.seen(/events/).length > 0);
  await site.target('ours', { probe: 'passing' });

  for (let trial = 1; trial <= trials; trial++) {
    for (const { container } of contenders) {
      await delay(BETWEEN_TRIALS_MS);
      const { StartedAt } = (await engine.inspect(container)).State;
      await sicken(engine, container);
      await engine.until(container, ({ State }) => State.StartedAt !== StartedAt && State.Health.Status === 'healthy');
      await site.incident({ state: 'watching' });
    }
  }

  const { Version } = await engine.docker.version();
  report.paragraph(
    `${trials} failed health checks each, on Docker Engine ${Version}, timed at a proxy before its socket.`,
  );
  report.table(
    ['Listener', 'Median, ms', 'p90, ms'],
    contenders.map(({ name, samplesMs }) => [
      name,
      median(samplesMs()).toFixed(2),
      quantile(samplesMs(), 0.9).toFixed(2),
    ]),
  );
  report.goals([[`under ${GOAL_MS} ms at the median`, median(contenders[0].samplesMs()) < GOAL_MS]]);
}
