import { once } from 'node:events';
import { createServer } from 'node:http';
import { setTimeout as delay } from 'node:timers/promises';
import { createSite } from '../rigs/daemon.js';
import { SLEEPER } from './history.js';
import { count } from './report.js';
import { cpuMsOf } from './usage.js';

const GOAL_PERCENT = 3;
/** Two rounds of probes, by which the work of starting is over. */
const SETTLE_MS = 10_000;

async function startRemedyd(scope, targets, probe) {
  const site = await createSite(scope);
  const entries = Array.from({ length: targets }, (_, at) => [`child-${at}`, structuredClone({ ...SLEEPER, probe })]);
  site.configure({ targets: Object.fromEntries(entries) });
  const { pid } = await site.start();
  await site.until(async () => (await site.get('/targets')).targets.every(({ state }) => state === 'running'));
  return pid;
}

export async function idle(scope, report, { targets, idle: seconds }) {
  report.heading('Idle CPU');
  let probes = 0;
  const server = createServer((request, response) => response.end(String(++probes))).listen(0, '127.0.0.1');
  await once(server, 'listening');
  scope.teardown(() => server.close());
  const pids = [
    await startRemedyd(scope, targets),
    await startRemedyd(scope, targets, { http: `http://127.0.0.1:${server.address().port}/` }),
  ];
  await delay(SETTLE_MS);

  probes = 0;
  const [beganAt, beganCpuMs] = [performance.now(), pids.map(cpuMsOf)];
  await delay(seconds * 1000);
  const [bare, probed] = pids.map((pid, at) => (100 * (cpuMsOf(pid) - beganCpuMs[at])) / (performance.now() - beganAt));

  report.paragraph(`${targets} targets, idle for ${seconds} s, in which ${count(probes)} probes were answered.`);
  report.table(
    ['Daemon', 'CPU, % of a core'],
    [
      ['with no probes', bare.toFixed(2)],
      ['with an HTTP probe of each every 5 s', probed.toFixed(2)],
    ],
  );
  report.goals([[`under ${GOAL_PERCENT}% of a core with probes`, probed < GOAL_PERCENT]]);
}
