import { fileURLToPath } from 'node:url';
import { alive } from '../rigs/processes.js';

const CHILD = fileURLToPath(new URL('child.sh', import.meta.url));
const TICK_MS = 10;
const HOUR_MS = 3_600_000;

export const LEASE_MS = 1000;
/** The children that must be running once the faults stop. */
export const SURVIVORS = ['looper', 'flaky', 'api', 'nagged', 'batch', 'cron'];

/**
 * Each cap, and the line of a child's record that an attempt under it leaves. Those that outlast the run are judged
 * exactly. The others refill as it goes, which keeps the daemon busy to the end.
 */
export function capsFor(kills) {
  const lasting = (max) => ({ max: Math.ceil(max) + 1, windowMs: 24 * HOUR_MS, lasting: true });
  const refilling = { max: 3, windowMs: 8000, lasting: false };
  return {
    looper: { ...lasting(kills / 4), line: 'start' },
    nagged: { ...lasting(kills / 20), line: 'stop' },
    flaky: { ...refilling, line: 'start' },
    api: { ...refilling, line: 'stop' },
  };
}

export function configFor(kills, urls, onShutdown) {
  const caps = capsFor(kills);
  const child = (name) => ({
    process: { command: ['/bin/sh', CHILD, name] },
    ...(caps[name] && { caps: { max: caps[name].max, window: `${caps[name].windowMs}ms` } }),
  });
  const starved = (how) => ({ shed: { ...how, for: `${LEASE_MS}ms` }, caps: { max: 2, window: '6s' } });
  return {
    onShutdown,
    nats: { url: urls },
    // Most targets are ill all the time, so the storm guard would hold the very actions that are under test.
    storm: { enabled: false },
    repair: { enabled: false },
    defaults: { maxAge: '1h', maxSteps: 100_000, backoff: ['200ms'], verify: { watch: '2s' } },
    targets: {
      ...Object.fromEntries(SURVIVORS.map((name) => [name, child(name)])),
      starved: starved({ pause: ['batch'] }),
      squeezed: starved({ stop: ['cron'] }),
      tally: {},
      'ticket-*': { controller: { name: 'nobody' }, instances: { max: kills + 1 } },
    },
  };
}

/** The lines of one kind in a child's own record. */
export function recordOf(site, name, kind) {
  return [...site.read(`${name}.record`).matchAll(/^(\w+) (\d+) (\d+) \d+\n/gm)]
    .filter(([, what]) => what === kind)
    .map(([, , pid, tick]) => ({ pid: Number(pid), atMs: Number(tick) * TICK_MS }));
}

/** The pid of the latest instance, if that is alive. */
export function pidOf(site, name) {
  const pid = recordOf(site, name, 'start').at(-1)?.pid;
  return pid && alive(pid) ? pid : null;
}
