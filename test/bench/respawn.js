import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { component } from '../rigs/components.js';
import { createSite } from '../rigs/daemon.js';
import { buildChild, installChild } from './child.js';
import { seedHistory } from './history.js';
import { fetchPm2, PM2, startPm2 } from './pm2.js';
import { count, isLevel, median, quantile } from './report.js';

const RESPAWNER = fileURLToPath(new URL('respawner.js', import.meta.url));
const BARE = 'bare Node.js respawner';
/** runit holds back the successor of a child that lived for less than a second. */
const SHORTEST_LIFE_MS = 1200;
/** Lets one supervisor finish its bookkeeping before the next is measured. */
const BETWEEN_KILLS_MS = 200;

/** Gives a count of the restarts that the daemon has verified. */
async function startRemedyd(site) {
  site.configure({
    defaults: { caps: { max: 100_000 } },
    targets: { child: { process: { command: ['./run'] } } },
  });
  await site.start();
  const from = site.logs.length;
  return () => site.logs.slice(from).filter(({ state }) => state === 'watching').length;
}

async function killOnce({ site, lives, samplesMs, verified }) {
  const { pid, atNs } = lives.at(-1);
  const ageMs = Number(process.hrtime.bigint() - atNs) / 1e6;
  await delay(Math.max(BETWEEN_KILLS_MS, SHORTEST_LIFE_MS - ageMs));
  const next = lives.length;
  const killedAtNs = process.hrtime.bigint();
  process.kill(pid, 'SIGKILL');
  const successor = await site.until(() => lives[next]);
  samplesMs.push(Number(successor.atNs - killedAtNs) / 1e6);
  if (verified) await site.until(() => verified() >= samplesMs.length);
}

export async function respawn(scope, report, { kills, history }) {
  report.heading('From kill -9 to the new child');
  const child = buildChild();
  const pm2 = await report.optional('pm2', fetchPm2);
  const runsv = await report.optional('runit', () => component('runit'));
  const ours = ['remedyd', `remedyd, ${count(history)} past incidents`];
  const starters = [
    [ours[0], startRemedyd],
    [ours[1], (site) => seedHistory(site, history).then(() => startRemedyd(site))],
    [PM2, pm2 && (async (site) => void (await startPm2(site, pm2, [{ name: 'child', script: './run' }])))],
    ['runit', runsv && ((site) => void site.spawn(runsv, [site.dir], { stdio: 'ignore' }))],
    [BARE, (site) => void site.spawn(process.execPath, [RESPAWNER, './run'], { stdio: 'ignore' })],
  ];

  const contenders = [];
  for (const [name, start] of starters.filter(([, start]) => start)) {
    const site = await createSite(scope);
    const lives = installChild(scope, site, child.program);
    contenders.push({ name, site, lives, samplesMs: [], verified: await start(site) });
    await site.until(() => lives.length > 0);
  }
  for (let round = 0; round < kills; round++) {
    for (const at of contenders.keys()) await killOnce(contenders[(round + at) % contenders.length]);
  }

  const medians = new Map(contenders.map(({ name, samplesMs }) => [name, median(samplesMs)]));
  const ratio = (name, other) => medians.get(name) / medians.get(other);
  report.paragraph(`${kills} kills each. The child is ${child.kind}.`);
  report.table(
    ['Supervisor', 'Median, ms', 'p90, ms', 'Median / bare', 'Median / pm2', 'Median / runit'],
    contenders.map(({ name, samplesMs }) => [
      name,
      medians.get(name).toFixed(2),
      quantile(samplesMs, 0.9).toFixed(2),
      ratio(name, BARE).toFixed(2),
      pm2 ? ratio(name, PM2).toFixed(2) : '-',
      runsv ? ratio(name, 'runit').toFixed(2) : '-',
    ]),
  );
  report.goals([
    ['faster than pm2', pm2 && ratio(ours[0], PM2) < 1],
    ['within 2x of the bare respawner', ratio(ours[0], BARE) <= 2],
    ['respawn time does not grow with history', isLevel(medians.get(ours[1]), medians.get(ours[0]))],
  ]);
}
