import t from 'tap';
import { classify } from '../../../dist/detectors/classifier/table.js';

const TIMEOUT = { kind: 'timeout', detail: 'no answer in 2s', tookMs: 2000 };
const SLOW = { kind: 'slow', detail: '', tookMs: 900 };
const ROUTES = { kind: 'failing-routes', detail: '5 routes fail', tookMs: null };

const IDLE = {
  spanMs: 400,
  cpuMs: 2,
  workMs: 0,
  waitMs: 0,
  blockedThreads: 0,
  majorFaults: 0,
  connectionsServed: 0,
  exchanged: false,
};
const BUSY = { ...IDLE, cpuMs: 390, workMs: 390, waitMs: 10 };
const SERVING = { ...BUSY, connectionsServed: 12, exchanged: true };
const STARVED = { ...IDLE, cpuMs: 20, workMs: 20, waitMs: 380 };
const WAS_STARVED = { ...IDLE, spanMs: 7000, cpuMs: 200, workMs: 200, waitMs: 1900 };
const BLOCKED = { ...IDLE, blockedThreads: 2 };
const FAULTING = { ...IDLE, majorFaults: 300 };

const UNUSED = { pressure: 0, own: 0, managed: [], strangers: [], unseen: 0 };
const use = (own, { batch, gzip, unseen = 0, pressure = 0.9 } = {}) => ({
  pressure,
  own,
  managed: batch ? [{ name: 'batch', amount: batch }] : [],
  strangers: gzip ? [{ name: 'gzip', amount: gzip }] : [],
  unseen,
});
const memory = (...args) => ({ ...use(...args), availableShare: 0.02 });
const GIB = 2 ** 30;
const CROWD = { port: 8080, open: 120, waiting: 90 };
const SURGE = { recent: 400, usual: 50 };
const USUAL = { recent: 55, usual: 50 };

function signals({ symptom = TIMEOUT, rate = null, process, container, machine, longProbe, ...measures }) {
  const quiet = { now: IDLE, before: null, fruitlessCpuMs: 0, clients: null, throttledShare: 0 };
  const resources = { cpu: UNUSED, memory: { ...UNUSED, availableShare: 0.6 }, io: UNUSED };
  const outside = { container, machine: machine && { ...resources, ...machine }, longProbe };
  return { symptom, rate, timeoutMs: 2000, process: process ?? { ...quiet, ...resources, ...measures }, ...outside };
}

const hog = { now: STARVED, cpu: use(0.05, { batch: 0.95 }) };
const disk = { now: BLOCKED, io: use(0, { batch: GIB }) };
const contained = (more) => ({
  process: 'unseen',
  container: { cores: 0.05, runnable: 1, throttledShare: 0, cpu: use(0.05, { unseen: 1.9 }), ...more },
});
const loaded = (runnablePerCpu, more) => ({
  process: 'unseen',
  machine: { runnablePerCpu, cpu: use(0, { gzip: 2 }), ...more },
});
const LATE = { answered: true, tookMs: 5000 };
const NEVER = { answered: false, tookMs: 20_000 };
const CASES = {
  crash: [
    ['refused beside a hog', { ...hog, symptom: { kind: 'refused', detail: 'ECONNREFUSED', tookMs: 1 } }, /REFUSED/],
    ['an error in a surge', { rate: SURGE, symptom: { kind: 'error', detail: 'HTTP 500', tookMs: 1 } }, /HTTP 500/],
    ['gone', { process: 'gone', rate: SURGE }, /is gone/],
    ['stopped', { process: 'stopped', symptom: SLOW }, /is stopped/],
    ['a time-out alone', { process: 'unseen', rate: USUAL }, /cannot be measured/],
    ['a container that sleeps', contained({ runnable: 0 }), /0 of its threads ready/],
    ['a container with a core to itself', contained({ cores: 0.98 }), /uses 98% of a core/],
    ['a container that sleeps on an overloaded machine', { ...loaded(9), ...contained({ runnable: 0 }) }, /not serve/],
    ['a time-out on a quiet machine', loaded(0.5, { cpu: use(0, { gzip: 1, pressure: 0.1 }) }), /cannot be measured/],
    ['no answer at all on a busy machine', { ...loaded(2), longProbe: NEVER }, /failed too, after 20s/],
    ['a deadlock', {}, /deadlock/],
    ['a deadlock beside hogs', { cpu: hog.cpu, io: disk.io, memory: memory(0, { batch: GIB }) }, /deadlock/],
    ['a deadlock with clients that retry', { clients: CROWD, rate: SURGE }, /deadlock/],
    ['a deadlock that still accepts', { now: { ...IDLE, connectionsServed: 40 }, clients: CROWD }, /deadlock/],
    ['a deadlock that waited a little', { before: { ...WAS_STARVED, waitMs: 300 }, cpu: hog.cpu }, /deadlock/],
    ['an endless loop', { now: BUSY, cpu: use(1, { batch: 1 }) }, /nobody keeps it/],
    ['an endless loop with a queue', { now: BUSY, clients: CROWD, rate: SURGE }, /nobody keeps it/],
    ['an endless loop beside a hog', { ...hog, fruitlessCpuMs: 2100 }, /used 2.1s of CPU time/],
    ['threads that spin against each other', { now: STARVED, cpu: use(1.9, { gzip: 0.1 }) }, /nobody keeps it/],
    ['thrashing by its own leak', { now: FAULTING, memory: memory(9 * GIB, { gzip: GIB }) }, /does not serve/],
    ['every route failing with no cause', { symptom: ROUTES }, /requests are failing: 5 routes/],
  ],
  contention: [
    ['a container beside a declared hog', contained({ cpu: hog.cpu }), /batch uses 95%/],
    ['a machine that a target overloads', loaded(9, { cpu: hog.cpu }), /9 threads .* each CPU\nthe target batch/],
    ['a managed hog', hog, /waited 380ms for a CPU\nthe target batch uses 95% of a core/],
    ['slow beside one', { ...hog, symptom: SLOW }, /probe took 900ms/],
    ['slow, and idle again by now', { symptom: SLOW, before: WAS_STARVED, cpu: hog.cpu }, /waited 1.9s/],
    ['with clients queueing', { ...hog, clients: CROWD }, /90 of them waiting/],
    ['a stranger of the same size too', { now: STARVED, cpu: use(0, { batch: 0.5, gzip: 0.5 }) }, /batch.*\n.*gzip/],
    ['a shared quota', { ...hog, throttledShare: 0.8 }, /quota ran out in 80%/],
    ['memory', { now: FAULTING, memory: memory(GIB, { batch: 8 * GIB }) }, /batch uses 8192 MiB of memory/],
    ['the disk', disk, /batch uses 1024 MiB a second/],
  ],
  'external-load': [
    ['a container that waits for a CPU', contained(), /no visible process/],
    ['an overloaded machine', loaded(9), /led by gzip/],
    ['an overloaded machine with no PSI', loaded(9, { cpu: use(0, { gzip: 2, pressure: null }) }), /9 threads/],
    ['a late answer on a busy machine', { ...loaded(1), longProbe: LATE }, /passed after 5s/],
    ['a machine that thrashes', loaded(0, { memory: memory(0, { gzip: GIB }) }), /memory pressure .* 90%/],
    [
      'a late answer beside a busy disk',
      { ...loaded(0, { cpu: UNUSED, io: use(0) }), longProbe: LATE },
      /I\/O pressure/,
    ],
    ['a stranger', { now: STARVED, cpu: use(0.05, { batch: 0.1, gzip: 0.85 }) }, /85% of a core, led by gzip/],
    ['nobody visible', { now: STARVED, cpu: use(0.05, { unseen: 0.95 }) }, /no visible process/],
    ["a stranger's memory", { now: FAULTING, memory: memory(GIB, { gzip: 8 * GIB }) }, /300 major page faults/],
    ['a surge by the rate', { now: SERVING, rate: SURGE }, /400 requests a second, where 50 is usual/],
    ['a surge that costs no CPU', { now: { ...IDLE, exchanged: true }, rate: SURGE }, /surge/],
    ['a surge by the connections', { now: SERVING, clients: CROWD }, /port 8080 has 120 connections/],
    ['a surge with no usual rate yet', { now: SERVING, clients: CROWD, rate: { recent: 9, usual: null } }, /surge/],
    ['a surge of long requests', { now: BUSY, before: SERVING, clients: CROWD }, /surge/],
    ['a surge with no process to see', { process: 'unseen', rate: SURGE }, /surge/],
  ],
  ambiguous: [
    ['slowness alone', { symptom: SLOW, process: 'unseen' }, /no cause/],
    ['slow and idle beside a hog', { symptom: SLOW, cpu: hog.cpu }, /no cause/],
    ['slow by its own work', { symptom: SLOW, now: BUSY, fruitlessCpuMs: 9000 }, /no cause/],
    ['slow at a trickle of requests', { symptom: SLOW, now: SERVING, rate: { recent: 1, usual: 0.1 } }, /no cause/],
    ['a crowd at the usual rate', { now: SERVING, clients: CROWD, rate: USUAL }, /no surge/],
    ["a container's own quota", contained({ throttledShare: 0.9 }), /quota ran out in 90%/],
    ['its own quota', { now: STARVED, cpu: use(0.05), throttledShare: 1 }, /quota ran out/],
    ['a quota that brief processes use up', { throttledShare: 1, ownQuota: true }, /quota ran out/],
    ['a wait that nobody explains', { before: WAS_STARVED }, /by nobody else/],
    ['a mount that hangs', { now: BLOCKED }, /2 of its threads stayed in uninterruptible sleep/],
  ],
};

for (const [expected, cases] of Object.entries(CASES)) {
  t.test(expected, async (t) => {
    for (const [name, given, fact] of cases) {
      const assessment = classify(signals(given));
      t.equal(assessment.class, expected, name);
      t.match(assessment.facts.join('\n'), fact, `${name}: its facts`);
    }
  });
}
