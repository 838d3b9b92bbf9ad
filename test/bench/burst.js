import { setTimeout as delay } from 'node:timers/promises';
import { component } from '../rigs/components.js';
import { createSite } from '../rigs/daemon.js';
import { buildChild, installChild } from './child.js';
import { BARE, crashOf, OURS, startOrchestrator, workers } from './orchestrator.js';
import { count, median } from './report.js';
import { withScope } from './scope.js';
import { cpuMsOf, peakMibOf } from './usage.js';

const ROUNDS = 3;
const DIAGNOSES_PER_TARGET = 100;
/** Leaves the work of starting out of the burst. */
const SETTLE_MS = 1500;
const POLL_MS = 20;
const DRAIN_MAX_MS = 180_000;
/** A child is killed as each of these shares of the burst is passed. */
const KILLS_AT = [0, 0.25, 0.5, 0.75];
const GOALS = { share: 0.5, mib: 200, respawnMs: 50 };

/** The consumer is frozen while the burst is published, so that the publisher's rate limits neither contender. */
async function drain(orchestrator, { subject, stream }, pid, total, onProgress = () => {}) {
  const targets = Math.ceil(total / DIAGNOSES_PER_TARGET);
  process.kill(pid, 'SIGSTOP');
  await orchestrator.publishAll(subject, total, (at) => crashOf(`worker-${at % targets}`, at));
  const [beganAt, beganCpuMs] = [performance.now(), cpuMsOf(pid)];
  process.kill(pid, 'SIGCONT');
  for (let left = total; left > 0; left = await orchestrator.backlog(stream)) {
    if (performance.now() - beganAt > DRAIN_MAX_MS) throw new Error(`${count(left)} diagnoses were never taken`);
    onProgress(1 - left / total);
    await delay(POLL_MS);
  }
  const perS = total / ((performance.now() - beganAt) / 1000);
  return { perS, cpuUs: ((cpuMsOf(pid) - beganCpuMs) * 1000) / total, mib: peakMibOf(pid) };
}

async function runBare(scope, total) {
  const orchestrator = await startOrchestrator(scope);
  return drain(orchestrator, BARE, await orchestrator.startBare(await createSite(scope)), total);
}

async function runOurs(scope, total, program) {
  let actions = 0;
  const orchestrator = await startOrchestrator(scope, () => actions++);
  const site = await createSite(scope);
  const lives = installChild(scope, site, program);
  const children = KILLS_AT.map((_, at) => [`child-${at}`, { process: { command: ['./run'] } }]);
  const targets = { ...workers(Math.ceil(total / DIAGNOSES_PER_TARGET)), ...Object.fromEntries(children) };
  site.configure({ nats: { url: orchestrator.url }, targets });
  const { pid } = await site.start();
  await site.until(() => lives.length === children.length);

  await delay(SETTLE_MS);

  const killedAtNs = [];
  const figures = await drain(orchestrator, OURS, pid, total, (share) => {
    const kills = killedAtNs.length;
    if (!(share > KILLS_AT[kills]) || lives.length < children.length + kills) return;
    killedAtNs.push(process.hrtime.bigint());
    process.kill(lives[kills].pid, 'SIGKILL');
  });
  await site.until(() => lives.length === children.length + killedAtNs.length);
  const respawnsMs = killedAtNs.map((atNs, at) => Number(lives[children.length + at].atNs - atNs) / 1e6);
  return { ...figures, actions, respawnsMs };
}

export async function burst(scope, report, { diagnoses }) {
  report.heading('A burst of diagnoses');
  if (!(await report.optional('NATS', () => component('nats-server')))) return;
  const { program } = buildChild();
  const [ours, bare] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    ours.push(await withScope((inner) => runOurs(inner, diagnoses, program)));
    bare.push(await withScope((inner) => runBare(inner, diagnoses)));
  }

  const middle = (runs, field) => median(runs.map((run) => run[field]));
  const peakMib = (runs) => Math.max(...runs.map(({ mib }) => mib));
  const share = (runs) => middle(runs, 'perS') / middle(bare, 'perS');
  const respawnsMs = ours.flatMap((run) => run.respawnsMs);
  const slowestMs = Math.max(...respawnsMs);
  report.paragraph(
    `${count(diagnoses)} diagnoses over ${count(Math.ceil(diagnoses / DIAGNOSES_PER_TARGET))} targets, for which ` +
      `remedyd began ${count(middle(ours, 'actions'))} actions meanwhile. The median of ${ROUNDS} runs.`,
  );
  report.table(
    ['Consumer', 'Diagnoses a second', 'Rate / bare', 'CPU each, µs', 'Highest RSS, MiB'],
    Object.entries({ [OURS.name]: ours, [BARE.name]: bare }).map(([name, runs]) => [
      name,
      count(Math.round(middle(runs, 'perS'))),
      share(runs).toFixed(2),
      middle(runs, 'cpuUs').toFixed(1),
      peakMib(runs).toFixed(0),
    ]),
  );
  const respawns = `${respawnsMs.length} kills: median ${median(respawnsMs).toFixed(1)}, slowest ${slowestMs.toFixed(1)}`;
  report.goals([
    ["at least half of the bare consumer's rate", share(ours) >= GOALS.share],
    [`under ${GOALS.mib} MiB`, peakMib(ours) < GOALS.mib],
    [
      `a real crash restarted within ${GOALS.respawnMs} ms meanwhile (${respawns})`,
      respawnsMs.length > 0 ? slowestMs < GOALS.respawnMs : null,
    ],
  ]);
}
