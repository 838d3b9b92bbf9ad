import t from 'tap';
import { ExecActuator } from '../../../dist/rungs/exec/actuator.js';
import { createSite } from '../../rigs/daemon.js';
import { alive, pidsWithVariable } from '../../rigs/processes.js';
import { until } from '../../rigs/until.js';
import { call, conformance, requestFor } from '../conformance.js';

const never = new AbortController().signal;
t.jobs = 4;

async function setUp(t) {
  const site = await createSite(t);
  const actuator = new ExecActuator(site.stateDir, { warn() {} });
  t.teardown(() => actuator.close());
  const argvOf = ([name, command]) => [name, typeof command === 'string' ? ['/bin/sh', '-c', command] : command];
  const declare = (commands, { name = 'app', ...settings } = {}) => ({
    name,
    exec: {
      commands: Object.fromEntries(Object.entries(commands).map(argvOf)),
      ...{ cwd: site.dir, env: { TEST_SITE: site.dir }, timeoutMs: 600_000, everyMs: null, ...settings },
    },
  });
  const act = (...request) => call((signal) => actuator.act(requestFor(...request), signal));
  const restart = (command, settings) => act(declare({ restart: command }, settings), 'restart');
  const allEnded = () => until(() => pidsWithVariable((each) => each === `TEST_SITE=${site.dir}`).length === 0);
  return { site, actuator, declare, act, restart, allEnded };
}

t.test('conformance', async (t) => {
  const { site, actuator, declare, act } = await setUp(t);
  const start = '[ -e pid ] && kill $(cat pid); sleep 600 & echo $! > pid';
  const target = declare({
    status: 'kill -0 $(cat pid)',
    restart: start,
    redeploy: start,
    shed: 'echo yes > shed',
    unshed: 'rm -f shed',
  });
  await act(target, 'restart');
  const fault = (restart, detail) => () => ({ target: declare({ restart }), detail });
  await conformance(t, {
    actuator,
    target,
    capabilities: ['restart', 'shed', 'redeploy'],
    instance: () => site.read('pid'),
    isShed: () => site.read('shed'),
    hang: () => ({ target: declare({ restart: 'echo yes > begun; sleep 600' }), begun: () => site.read('begun') }),
    faults: {
      transient: fault('echo busy; exit 75', /code 75: busy$/),
      permanent: fault('echo first; echo last >/dev/stderr; exit 7', /^the restart command ended with code 7: last$/),
      uncertain: fault('kill -KILL $$', /was killed by SIGKILL/),
    },
  });
});

t.test('a command that cannot be run says why', async (t) => {
  const { site, restart } = await setUp(t);
  site.write('plain', 'echo');
  const failure = 'permanent';
  t.match(await restart(['no-such-program']), { failure, detail: /was not found: .*no-such-program/ });
  t.match(await restart(['./plain']), { failure: 'denied', detail: /may not be executed: .*plain/ });
  t.match(await restart('true', { cwd: site.path('gone') }), { failure, detail: /gone does not exist/ });
  t.match(await restart(['echo', 'a\0secret']), { failure, detail: /\(ERR_INVALID_ARG_VALUE\)$/ });
  t.match(await restart('kill 0'), { failure: 'uncertain', detail: /killed by SIGTERM/ });
});

t.test('at the time limit the whole group is killed', async (t) => {
  const { restart, allEnded } = await setUp(t);
  const result = await restart('trap "" TERM; sleep 600 & sleep 600', { timeoutMs: 500 });
  t.match(result, { failure: 'uncertain', detail: 'did not end within 500ms' });
  await allEnded();
});

t.test('a service left in the background lives on, however much it writes', async (t) => {
  const { site, restart } = await setUp(t);
  const service = 'until [ -e go ]; do sleep 0.05; done; head -c 5000000 /dev/zero && echo yes > wrote; sleep 600';
  t.match(await restart(`(${service}) & echo $! > pid; echo started`), { failure: null, detail: 'started' });
  site.write('go');
  await until(() => site.read('wrote'));
  t.ok(alive(Number(site.read('pid'))));
});

t.test('facts come in the environment and on stdin, and arguments stay as they are', async (t) => {
  const { site, declare, act } = await setUp(t);
  const script = 'cat /dev/stdin > facts; env | grep ^REMEDYD_ > env; printf %s "$1" > argument';
  const target = declare({ restart: ['sh', '-c', script, 'sh', '$REMEDYD_TARGET *'] });
  const id = '$(touch spliced) \\n "é';
  await act(target, 'restart', { attempt: 'a-1', incident: { id, class: 'crash' } });
  const facts = { target: 'app', action: 'restart', attempt: 'a-1', incident: id, class: 'crash', until: null };
  t.strictSame(JSON.parse(site.read('facts')), { v: 1, ...facts });
  for (const [name, value] of Object.entries(facts)) {
    t.match(site.read('env'), `REMEDYD_${name.toUpperCase()}=${value ?? ''}\n`);
  }
  t.equal(site.read('argument'), '$REMEDYD_TARGET *');
});

t.test('status follows the LSB codes', async (t) => {
  const { actuator, declare } = await setUp(t);
  const observe = (status, settings) => actuator.observe(declare(status ? { status } : {}, settings), never);
  for (const [code, state] of ['running', 'dead', 'dead', 'dead', 'unknown'].entries()) {
    t.equal((await observe(`exit ${code}`)).state, state);
  }
  t.match(await observe(['no-such-program']), { state: 'unknown', detail: /not found/ });
  t.match(await observe('sleep 600', { timeoutMs: 100 }), { state: 'unknown', detail: /did not end/ });
  t.same(await observe(null), { state: 'unknown' });
});

t.test('logs are the last 40 whole lines', async (t) => {
  const { actuator, declare } = await setUp(t);
  const logs = (command) => actuator.logs(declare(command ? { logs: command } : {}), never);
  const lines = await logs('seq 500000');
  t.same([lines.length, lines[0], lines.at(-1)], [40, '499961', '500000']);
  t.same(await logs('head -c 1000000 /dev/zero; printf "\\nno newline"'), ['no newline']);
  t.same(await logs(null), []);
  await t.rejects(logs('echo no such unit; exit 1'), /logs command ended with code 1: no such unit/);
});

t.test('a shed is armed before it runs, and does not run if it cannot be', async (t) => {
  const { site, actuator, declare, act, allEnded } = await setUp(t);
  const target = declare({ shed: 'ls .remedyd/leases >> armed; exit 1', unshed: 'echo $REMEDYD_ACTION >> undone' });
  t.match(await act(target, 'shed'), { failure: 'permanent' });
  t.match(site.read('armed'), /^\S+\.json\n$/);
  for (let times = 0; times < 2; times++) await actuator.undo({ action: 'shed', attempt: 'a', target }, never);
  t.equal(site.read('undone'), 'unshed\n', 'half a shed is undone, once');
  await allEnded();

  for (const name of ['armed', '.remedyd/leases']) site.remove(name);
  site.write('.remedyd/leases');
  t.match(await act(target, 'shed'), { failure: 'permanent', detail: /nothing was shed/ });
  t.equal(site.read('armed'), '');
});

t.test('a shed that outlasts its lease is undone again', async (t) => {
  const { site, declare, act, allEnded } = await setUp(t);
  const shed = 'until [ -e story ]; do sleep 0.05; done; echo shed >> story';
  await act(declare({ shed, unshed: 'echo unshed >> story' }), 'shed', { untilMs: Date.now() });
  await allEnded();
  t.equal(site.read('story'), 'unshed\nshed\nunshed\n');
});

t.test('watch reports each state, one run at a time, and one that hangs holds up no other', async (t) => {
  const { site, actuator, declare, allEnded } = await setUp(t);
  const seen = {};
  const status = 'mkdir lock || echo yes > overlap; sleep 0.05; rmdir lock; [ ! -e dead ]';
  actuator.watch(
    [
      declare({ status: 'sleep 600' }, { name: 'stuck', everyMs: 1 }),
      declare({ status: 'sleep 600' }, { name: 'slow', everyMs: 600_000, timeoutMs: 50 }),
      declare({ status }, { everyMs: 1 }),
      declare({ status: 'true' }, { name: 'unwatched' }),
    ],
    { observed: (name, { state }) => (seen[name] = state), unavailable: (name, why) => (seen[name] = why) },
  );
  await until(() => seen.app === 'running' && seen.slow);
  site.write('dead');
  await until(() => seen.app === 'dead');
  t.same(seen, { app: 'dead', slow: 'the status command did not end within 50ms' });
  t.equal(site.read('overlap'), '');
  await actuator.close();
  await allEnded();
});

t.test('a status that began before a restart is not reported after it', async (t) => {
  const { site, actuator, declare, act } = await setUp(t);
  const status = '[ -e up ] && exit; echo yes > looking; until [ -e go ]; do sleep 0.05; done; exit 3';
  const target = declare({ status, restart: 'touch up' }, { everyMs: 1 });
  const states = [];
  actuator.watch([target], { observed: (_name, { state }) => states.push(state) });
  await until(() => site.read('looking'));
  await act(target, 'restart');
  site.write('go');
  t.equal(await until(() => states[0]), 'running');
});
