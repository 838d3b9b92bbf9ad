import { setTimeout as delay } from 'node:timers/promises';
import { component } from '../rigs/components.js';
import { createSite } from '../rigs/daemon.js';
import { BARE, crashOf, OURS, startOrchestrator, workers } from './orchestrator.js';
import { median, quantile } from './report.js';

const GOAL_MS = 5;
const BETWEEN_TRIALS_MS = 75;

export async function action(scope, report, { actions }) {
  report.heading('From a published diagnosis to the action');
  if (!(await report.optional('NATS', () => component('nats-server')))) return;
  const begunAt = new Map();
  const orchestrator = await startOrchestrator(scope, (target) => begunAt.set(target, performance.now()));
  const site = await createSite(scope);
  site.configure({ nats: { url: orchestrator.url }, targets: workers(actions) });
  await site.start();
  await orchestrator.startBare(site, 'act');

  const contenders = [OURS, BARE].map((contender) => ({ ...contender, samplesMs: [] }));
  for (let trial = 0; trial < actions; trial++) {
    for (const { subject, samplesMs } of trial % 2 ? contenders.toReversed() : contenders) {
      const target = `worker-${trial}`;
      begunAt.clear();
      await delay(BETWEEN_TRIALS_MS);
      const publishedAt = performance.now();
      await orchestrator.publish(subject, crashOf(target, trial));
      samplesMs.push((await site.until(() => begunAt.get(target))) - publishedAt);
    }
  }

  const [ours, bare] = contenders.map(({ samplesMs }) => median(samplesMs));
  report.paragraph(`${actions} diagnoses each, every one about another target.`);
  report.table(
    ['Consumer', 'Median, ms', 'p90, ms'],
    contenders.map(({ name, samplesMs }) => [name, median(samplesMs).toFixed(2), quantile(samplesMs, 0.9).toFixed(2)]),
  );
  report.goals([[`under ${GOAL_MS} ms above the bare consumer (${(ours - bare).toFixed(2)})`, ours - bare < GOAL_MS]]);
}
