import { frozen } from '../rigs/processes.js';
import { STREAMS } from './outages.js';
import { capsFor, pidOf, recordOf, SURVIVORS } from './targets.js';

/** Gives a function that reads all that the judge goes by. */
export function evidenceReader({ site, cluster, traffic, killer, kills }) {
  const caps = capsFor(kills);
  const stream = [];
  let sequence = 0;

  const readPages = () =>
    cluster.ask(async ({ streams }) => {
      for (;;) {
        const query = { seq: sequence + 1, next_by_subj: 'remedyd.page.main' };
        const message = await streams.getMessage(STREAMS[1], query).catch((error) => {
          if (error.api_error?.code !== 404) throw error;
        });
        if (!message) return true;
        sequence = message.seq;
        if (message.json().type === 'page') stream.push(message.json());
      }
    });

  async function readIncidents(before) {
    const { incidents, next } = await site.get(`/incidents?limit=500${before ? `&before=${before}` : ''}`);
    return next ? [...incidents, ...(await readIncidents(next))] : incidents;
  }

  /** The first start of a child is no attempt. */
  const attemptsOf = (name, { line }) =>
    recordOf(site, name, line)
      .slice(line === 'start' ? 1 : 0)
      // A daemon that takes over a stop signals the same instance again.
      .filter(({ pid }, at, all) => pid !== all[at - 1]?.pid)
      .map(({ atMs }) => atMs);

  const stateOf = (pid) => (pid ? (frozen(pid) ? 'frozen' : 'running') : 'dead');

  return async () => {
    await readPages();
    const incidents = await readIncidents();
    const tallies = incidents.filter(({ target }) => target === 'tally').map(({ id }) => site.get(`/incidents/${id}`));
    const reports = (await Promise.all(tallies)).flatMap(({ evidence }) => evidence);
    return {
      caps,
      orderlyStops: killer.orderlyStops,
      attempts: Object.fromEntries(Object.entries(caps).map(([name, cap]) => [name, attemptsOf(name, cap)])),
      starts: SURVIVORS.flatMap((name) => recordOf(site, name, 'start')).length,
      twins: SURVIVORS.flatMap((name) => recordOf(site, name, 'twin').map(({ pid }) => ({ name, pid }))),
      children: SURVIVORS.map((name) => ({ name, state: stateOf(pidOf(site, name)) })),
      tallied: traffic.acknowledged.filter((target) => target === 'tally').length,
      counted: reports.reduce((sum, { kind, count }) => sum + (kind === 'diagnosis' ? count : 0), 0),
      tickets: traffic.acknowledged.filter((target) => target.startsWith('ticket-')),
      incidents,
      webhook: site.hook.pages(),
      stream,
    };
  };
}

/** Samples /proc for how often a child is frozen, and for how long at most. */
export function watchFreezes(t, site, name) {
  const freezes = { count: 0, longestMs: 0 };
  let since = null;
  const timer = setInterval(() => {
    const isFrozen = frozen(pidOf(site, name));
    if (isFrozen && since === null) freezes.count += 1;
    since = isFrozen ? (since ?? performance.now()) : null;
    if (isFrozen) freezes.longestMs = Math.max(freezes.longestMs, performance.now() - since);
  }, 50);
  t.teardown(() => clearInterval(timer));
  return freezes;
}
