import { once } from 'node:events';
import { createServer } from 'node:http';
import { setTimeout as delay } from 'node:timers/promises';
import { createSite } from '../rigs/daemon.js';
import { SLEEPER } from './history.js';
import { count } from './report.js';
import { cpuMsOfSite } from './usage.js';

const GOAL_PERCENT = 3;
const ADOPTED_GOAL_PERCENT = 1;
const ADOPTED_FACTOR = 10;
/** Two rounds of probes, by which the work of starting is over. */
const SETTLE_MS = 10_000;

async function startRemedyd(scope, targets, probe) {
  const site = await createSite(scope);
  const entries = Array.from({ length: targets }, (_, at) => [`child-${at}`, structuredClone({ ...SLEEPER, probe })]);
  site.configure({ targets: Object.fromEntries(entries) });
  await site.start();
  await site.until(async () => (await site.get('/targets')).targets.every(({ state }) => state === 'running'));
  return site;
}

async function adopting(site) {
  await site.stop('SIGKILL');
  await site.start();
  return site;
}

export async function idle(scope, report, { targets, idle: seconds }) {
  report.heading('Idle CPU');
  let probes = 0;
  const server = createServer((request, response) => response.end(String(++probes))).listen(0, '127.0.0.1');
  await once(server, 'listening');
  scope.teardown(() => server.close());
  const sites = [
    await startRemedyd(scope, targets),
    await startRemedyd(scope, targets, { http: `http://127.0.0.1:${server.address().port}/` }),
    await adopting(await startRemedyd(scope, targets * ADOPTED_FACTOR)),
  ];
  await delay(SETTLE_MS);

  probes = 0;
  const [beganAt, beganCpuMs] = [performance.now(), sites.map(cpuMsOfSite)];
  await delay(seconds * 1000);
  const [bare, probed, adopted] = sites.map(
    (site, at) => (100 * (cpuMsOfSite(site) - beganCpuMs[at])) / (performance.now() - beganAt),
  );

  report.paragraph(`${targets} targets, idle for ${seconds} s, in which ${count(probes)} probes were answered.`);
  report.table(
    ['Daemon and shim', 'CPU, % of a core'],
    [
      ['with no probes', bare.toFixed(2)],
      ['with an HTTP probe of each every 5 s', probed.toFixed(2)],
      [`with ${count(targets * ADOPTED_FACTOR)} adopted children and no probes`, adopted.toFixed(2)],
    ],
  );
  report.goals([
    [`under ${GOAL_PERCENT}% of a core with probes`, probed < GOAL_PERCENT],
    [`under ${ADOPTED_GOAL_PERCENT}% with the adopted children`, adopted < ADOPTED_GOAL_PERCENT],
  ]);
}
