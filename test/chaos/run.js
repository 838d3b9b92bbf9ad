import { setTimeout as delay } from 'node:timers/promises';
import { createSite } from '../rigs/daemon.js';
import { startCluster } from '../rigs/nats-cluster.js';
import { pidsWithVariable } from '../rigs/processes.js';
import { until } from '../rigs/until.js';
import { diceFor } from './dice.js';
import { evidenceReader, watchFreezes } from './evidence.js';
import { breachesIn, debtsIn } from './judge.js';
import { Killer } from './killer.js';
import { Outages, STREAMS } from './outages.js';
import { configFor } from './targets.js';
import { Traffic } from './traffic.js';

/** An election, a redelivery, the wait of a burst of pages and the longest wait to retry one, with room to spare. */
const SETTLE_MS = 120_000;

/** One run, whose `faults` is empty if all held. Null if there is no nats-server. It all ends with `t`. */
export async function runChaos(t, { seed, kills, onKill = () => undefined }) {
  const cluster = await startCluster(t);
  if (!cluster) return null;
  const site = await createSite(t);
  const named = new Map();
  const dice = (name) => named.get(name) ?? named.set(name, diceFor(seed, name)).get(name);

  site.write('looper.broken');
  site.configure(configFor(kills, cluster.urls, 'keep'));
  await site.start();
  for (const stream of STREAMS) await cluster.replicated(stream);
  await site.stop();

  const traffic = new Traffic(await cluster.connect(), site.hook, dice);
  const killer = new Killer(site, traffic, dice('kills'), dice('shims'));
  const outages = new Outages(cluster, kills, dice('outages'));
  const freezes = watchFreezes(t, site, 'batch');
  void traffic.flow();
  for (let kill = 1; kill <= kills; kill++) {
    traffic.diagnose(`ticket-${kill}`, 'external-load');
    await killer.killOne();
    outages.advance(kill / kills);
    onKill(kill);
  }
  await outages.over();
  traffic.calm();
  await until(() => traffic.unacknowledged === 0);

  site.configure(configFor(kills, cluster.urls, 'stop'));
  await site.start();
  const seen = await settle(evidenceReader({ site, cluster, traffic, killer, kills }), site, traffic);
  const faults = [...killer.faults, ...breachesIn(seen), ...debtsIn(seen), ...(await shutDown(site))];
  return { faults, seen, killer, traffic, freezes, outages: outages.done, log: site.logs.map(({ msg }) => msg) };
}

async function settle(read, site, traffic) {
  for (const deadline = performance.now() + SETTLE_MS; ; await delay(500)) {
    const seen = await read();
    const debts = debtsIn(seen);
    if (debts.length === 0 || performance.now() > deadline) return seen;
    // A short run may end before this cap is reached, and so before its page is due.
    if (debts.some((debt) => debt.includes('nagged'))) traffic.diagnose('nagged', 'crash');
    // Nothing tells the daemon that this fault has ended, so only a trial can find out.
    if (!debts.some((debt) => debt.includes('about looper'))) site.remove('looper.broken');
  }
}

/** A child or grandchild that the last daemon did not adopt is one that it does not stop. */
async function shutDown(site) {
  const code = await site.stop();
  const left = () =>
    pidsWithVariable((variable) => [`TEST_SITE=${site.dir}`, `SHIM_STATE=${site.stateDir}`].includes(variable));
  await until(() => left().length === 0).catch(() => undefined);
  return [
    ...(code === 0 ? [] : [`the last daemon exited with code ${code}`]),
    ...left().map((pid) => `process ${pid} outlived the last daemon`),
  ];
}
