import { setTimeout as delay } from 'node:timers/promises';
import { createSite } from '../rigs/daemon.js';
import { buildChild, installChild } from './child.js';
import { SLEEPER } from './history.js';
import { count, median } from './report.js';
import { withScope } from './scope.js';
import { cpuMsOfSite, memoryOf } from './usage.js';

const FACTOR = 10;
const SETTLE_MS = 3000;
const IDLE_MS = 8000;
const KILLS = 8;
const BETWEEN_KILLS_MS = 1200;

const COLUMNS = {
  startMs: ['Until all run, ms', 0],
  rss: ['RSS, MiB', 1],
  idlePercent: ['Idle CPU, %', 2],
  respawnMs: ['Respawn, ms', 2],
};

async function withTargets(scope, total, program) {
  const site = await createSite(scope);
  const lives = installChild(scope, site, program);
  const others = Array.from({ length: total - 1 }, (_, at) => [`child-${at}`, structuredClone(SLEEPER)]);
  const targets = { ...Object.fromEntries(others), child: { process: { command: ['./run'] } } };
  site.configure({ defaults: { caps: { max: 100_000 } }, targets });
  const spawnedAtMs = Date.now();
  const { pid } = await site.start();
  const started = () => site.logs.filter(({ msg }) => msg.endsWith(' started'));
  await site.until(() => started().length === total);
  const startMs = started().at(-1).time - spawnedAtMs;

  await delay(SETTLE_MS);
  const beganCpuMs = cpuMsOfSite(site);
  await delay(IDLE_MS);
  const idlePercent = (100 * (cpuMsOfSite(site) - beganCpuMs)) / IDLE_MS;
  const { rss } = memoryOf(pid);

  const samplesMs = [];
  while (samplesMs.length < KILLS) {
    const [next, killedAtNs] = [lives.length, process.hrtime.bigint()];
    process.kill(lives.at(-1).pid, 'SIGKILL');
    samplesMs.push(Number((await site.until(() => lives[next])).atNs - killedAtNs) / 1e6);
    await delay(BETWEEN_KILLS_MS);
  }
  return { startMs, rss, idlePercent, respawnMs: median(samplesMs) };
}

export async function scale(scope, report, { targets }) {
  report.heading('Ten times the targets');
  const { program } = buildChild();
  const few = await withScope((inner) => withTargets(inner, targets, program));
  const many = await withScope((inner) => withTargets(inner, FACTOR * targets, program));

  const columns = Object.entries(COLUMNS);
  const cells = (figures) => columns.map(([field, [, digits]]) => figures[field].toFixed(digits));
  const ratios = columns.map(([field]) => many[field] / few[field]);
  report.table(
    ['Targets', ...columns.map(([, [title]]) => title)],
    [
      [count(targets), ...cells(few)],
      [count(FACTOR * targets), ...cells(many)],
      ['Ratio', ...ratios.map((ratio) => ratio.toFixed(2))],
    ],
  );
  report.goals([['at most linear cost', ratios.every((ratio) => ratio <= FACTOR)]]);
}
