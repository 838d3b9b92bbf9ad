import { once } from 'node:events';
import { createServer } from 'node:http';
import { setTimeout as delay } from 'node:timers/promises';
import { component } from '../rigs/components.js';
import { createSite } from '../rigs/daemon.js';
import { startNats } from '../rigs/nats.js';
import { SLEEPER } from './history.js';
import { fetchPm2, PM2, startPm2 } from './pm2.js';
import { helpersOf, memoryOf, unlessGone } from './usage.js';

const GOAL_MIB = 80;
const GOAL_TIMES_PM2 = 1.5;

function sample(pid) {
  const { rss, pss } = memoryOf(pid);
  const helpers = helpersOf(pid, SLEEPER.process.command[0]).map((helper) => unlessGone(() => memoryOf(helper).pss));
  return { rss, pss: helpers.reduce((sum, mib) => sum + (mib ?? 0), pss) };
}

async function serveHealth(scope) {
  const server = createServer((request, response) => response.end('ok')).listen(0, '127.0.0.1');
  await once(server, 'listening');
  scope.teardown(() => server.close());
  return `http://127.0.0.1:${server.address().port}/`;
}

async function startRemedyd(scope, names, { nats, probe }) {
  const site = await createSite(scope);
  const targets = Object.fromEntries(names.map((name) => [name, structuredClone({ ...SLEEPER, probe })]));
  site.configure({ nats: nats ? { url: (await startNats(scope)).url } : undefined, targets });
  const { pid } = await site.start();
  await site.until(async () => (await site.get('/targets')).targets.every(({ state }) => state === 'running'));
  return pid;
}

export async function memory(scope, report, { targets, idle }) {
  report.heading('Idle memory');
  const pm2 = await report.optional('pm2', fetchPm2);
  const nats = await report.optional('NATS', () => component('nats-server'));
  const names = Array.from({ length: targets }, (_, at) => `child-${at}`);
  const ours = [
    ['remedyd', {}],
    ['remedyd with NATS', { nats: true }],
    ['remedyd with NATS and HTTP probes', { nats: true, probe: { http: await serveHealth(scope) } }],
  ];

  const pids = new Map();
  for (const [name, setup] of ours) if (nats || !setup.nats) pids.set(name, await startRemedyd(scope, names, setup));
  if (pm2) {
    const [script, ...args] = SLEEPER.process.command;
    const apps = names.map((name) => ({ name, script, args }));
    pids.set(PM2, await startPm2(await createSite(scope), pm2, apps));
  }

  // Memory rises and falls between collections, so one reading could flatter.
  const samples = new Map([...pids.keys()].map((name) => [name, []]));
  for (let second = 1; second <= idle; second++) {
    await delay(1000);
    if (second > idle / 2) for (const [name, pid] of pids) samples.get(name).push(sample(pid));
  }
  const highest = (name, field) => Math.max(...samples.get(name).map((sample) => sample[field]));

  report.paragraph(`${targets} targets, idle for ${idle} s. The highest reading in the second half of that time.`);
  const timesPm2 = (name) => (pm2 && pids.has(name) ? highest(name, 'pss') / highest(PM2, 'pss') : null);
  report.table(
    ['Supervisor', 'RSS, MiB', 'PSS with helpers, MiB', 'PSS / pm2'],
    [...pids.keys()].map((name) => [
      name,
      highest(name, 'rss').toFixed(1),
      highest(name, 'pss').toFixed(1),
      timesPm2(name)?.toFixed(2) ?? '-',
    ]),
  );
  report.goals([
    ...ours
      .slice(0, 2)
      .map(([name]) => [
        `with every helper, at most ${GOAL_TIMES_PM2}x the PSS of pm2 (${name})`,
        timesPm2(name) && timesPm2(name) <= GOAL_TIMES_PM2,
      ]),
    ...ours.map(([name]) => [
      `under ${GOAL_MIB} MiB RSS (${name})`,
      pids.has(name) ? highest(name, 'rss') < GOAL_MIB : null,
    ]),
  ]);
}
