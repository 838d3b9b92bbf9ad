import { createSite } from '../rigs/daemon.js';
import { seedHistory, SLEEPER } from './history.js';
import { count, isLevel, median, quantile } from './report.js';

async function startOnce(site) {
  const spawnedAtMs = Date.now();
  const { pid } = await site.start();
  const { time } = site.logs.findLast((line) => line.url && line.pid === pid);
  await site.target('child');
  await site.stop();
  return time - spawnedAtMs;
}

export async function startup(scope, report, { starts, history }) {
  report.heading('Start-up');
  const cases = [];
  for (const past of [0, Math.ceil(history / 10), history]) {
    const site = await createSite(scope);
    if (past > 0) await seedHistory(site, past);
    site.configure({ targets: { child: SLEEPER } });
    cases.push({ past, site, samplesMs: [] });
  }
  for (let round = 0; round < starts; round++) {
    for (const { site, samplesMs } of cases) samplesMs.push(await startOnce(site));
  }
  report.paragraph(`${starts} starts each, with one target.`);
  report.table(
    ['Past incidents', 'Median, ms', 'p90, ms'],
    cases.map(({ past, samplesMs }) => [
      count(past),
      median(samplesMs).toFixed(0),
      quantile(samplesMs, 0.9).toFixed(0),
    ]),
  );
  const [none, , most] = cases.map(({ samplesMs }) => median(samplesMs));
  report.goals([[`start-up does not grow with history (${(most / none).toFixed(2)}x)`, isLevel(most, none)]]);
}
