import { once } from 'node:events';
import { symlinkSync } from 'node:fs';
import t from 'tap';
import { Assessor } from '../../../dist/detectors/classifier/assessor.js';
import { cgroupOf, readQuotas, throttlingBetween } from '../../../dist/detectors/classifier/cgroup.js';
import { createSite } from '../../rigs/daemon.js';
import { freePort, signal } from '../../rigs/processes.js';
import { crowd, hogCommand, MEASURABLE, outerCpus, pinned, STRAINED_SERVICE } from '../../rigs/strain.js';
import { until } from '../../rigs/until.js';
import { runProbe } from '../../../dist/detectors/probe/run.js';

const TIMEOUT = { kind: 'timeout', detail: 'no answer in 300ms', tookMs: 300 };
const NEVER = new AbortController().signal;

/** A service in a session of its own, as the daemon would start it, and an assessor that knows it as `api`. */
async function setUp(t, { argv = [process.execPath, STRAINED_SERVICE], env, proc } = {}) {
  const site = await createSite(t);
  const port = await freePort();
  const url = `http://127.0.0.1:${port}/`;
  const target = { name: 'api', probe: { check: { kind: 'http', url }, everyMs: 5000, timeoutMs: 300 } };
  const children = new Map();
  const start = (name, [file, ...args], env) => children.set(name, site.spawn(file, args, { detached: true, env }));
  start('api', argv, { PORT: port, NAME: 'api', ...env });
  await until(() => fetch(url).catch(() => false));
  const surroundings = {
    pidsOf: (name) => children.get(name).pid,
    containerOf: () => null,
    runProbe,
    targets: () => children,
    requestRate: () => null,
  };
  const assessor = new Assessor(surroundings, proc);
  const assess = async (symptom = TIMEOUT, abort = NEVER) => {
    const assessment = await assessor.assess(target, symptom, abort);
    return `${assessment.class}: ${assessment.facts.join('; ')}`;
  };
  return { site, url, api: children.get('api'), start, assess };
}

t.test('a process that is stopped, and then gone', { ...MEASURABLE }, async (t) => {
  const { api, assess } = await setUp(t);
  signal(api.pid, 'SIGSTOP');
  t.match(await until(async () => /.*stopped.*/.exec(await assess())?.[0]), /^crash/);
  api.kill('SIGKILL');
  await once(api, 'exit');
  t.match(await assess(), /^crash: its process is gone/);
});

t.test('a hung process whose timers wait behind a hog is not starved', { ...MEASURABLE }, async (t) => {
  const [cpu] = outerCpus();
  const service = new URL('../../rigs/service.js', import.meta.url).pathname;
  const { url, start, assess } = await setUp(t, { argv: pinned(cpu, process.execPath, service) });
  await fetch(`${url}hang`);
  start('batch', hogCommand(cpu, 6));
  // What it does just after its last answer is real work.
  await until(async () => /deadlock/.test(await assess()));
  for (let round = 0; round < 3; round++) t.match(await assess(), /^crash: it is idle/);
});

t.test('clients that queue behind a deadlock are counted, and are no surge', { ...MEASURABLE }, async (t) => {
  const { url, assess } = await setUp(t);
  await fetch(`${url}deadlock`);
  crowd(t, url, 30);
  t.match(await until(async () => /.*30 of them waiting.*/.exec(await assess())?.[0]), /^crash: it is idle/);
});

t.test('an endless loop with a queue behind it is no surge', { ...MEASURABLE }, async (t) => {
  const { url, assess } = await setUp(t);
  await fetch(`${url}loop`);
  crowd(t, url, 30);
  t.match(await until(async () => /.*endless loop.*/.exec(await assess())?.[0]), /^crash/);
});

t.test('a managed hog on another CPU is not to blame', { ...MEASURABLE }, async (t) => {
  const [ours, theirs] = outerCpus();
  if (ours === theirs) return t.pass('needs two CPUs', { skip: true });
  const argv = pinned(ours, process.execPath, STRAINED_SERVICE);
  const { site, url, start, assess } = await setUp(t, { argv, env: { WORK_MS: 20 } });
  start('batch', hogCommand(theirs, 2));
  symlinkSync('/bin/sh', site.path('a) b\n\u001b[31m'));
  const [file, ...args] = pinned(ours, site.path('a) b\n\u001b[31m'), '-c', 'while :; do :; done');
  for (let loop = 0; loop < 6; loop++) site.spawn(file, args, { detached: true });
  crowd(t, url, 5);
  const said = await until(async () => /.*led by.*a__b___31m.*/.exec(await assess({ ...TIMEOUT, kind: 'slow' }))?.[0]);
  t.match(said, /^external-load/, 'and the name of the stranger is made plain');
  t.notMatch(said, /batch/);
});

t.test('with no /proc, or once it is aborted, the symptom alone decides', async (t) => {
  const blind = await setUp(t, { proc: t.testdir() });
  t.match(await blind.assess(), /^crash: .*cannot be measured/);
  t.match(await blind.assess({ kind: 'slow', detail: '', tookMs: 200 }), /^ambiguous: .*cannot be measured/);
  const { assess } = await setUp(t);
  t.match(await assess(TIMEOUT, AbortSignal.abort()), /^crash: .*cannot be measured/);
});

t.test('throttling is found at whichever cgroup holds the quota', async (t) => {
  const stat = (all, throttled) => ({ 'cpu.stat': `usage_usec 5\nnr_periods ${all}\nnr_throttled ${throttled}\n` });
  const dir = t.testdir({
    unified: { cgroup: '0::/pod/app\n' },
    legacy: { cgroup: '3:cpuset:/other\n2:cpu,cpuacct:/pod\n0::/\n' },
    foreign: { cgroup: '0::/../pod\n' },
    from: { pod: { ...stat(10, 1), app: stat(0, 0) } },
    to: { pod: { ...stat(14, 4), app: stat(0, 0) } },
  });
  const groups = ['unified', 'legacy', 'foreign', 'absent'].map((name) => cgroupOf(`${dir}/${name}`));
  t.same(groups, ['/pod/app', '/cpu/pod', null, null]);
  const [from, to] = ['from', 'to'].map((name) => readQuotas(`${dir}/${name}`, '/pod/app'));
  t.same(throttlingBetween(from, to), { group: '/pod', share: 0.75 });
});
