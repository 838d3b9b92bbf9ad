import childProcess from 'node:child_process';
import { chmodSync, existsSync, mkdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import t from 'tap';
import { ShimLink } from '../../../dist/rungs/process/shim-link.js';
import { endTree } from '../../../dist/rungs/process/shim/stop.js';
import { Shims } from '../../../dist/rungs/process/shims.js';
import { createSupervisor } from '../../../dist/rungs/process/supervisor.js';
import { readProcess } from '../../../dist/sys/processes/proc.js';
import { unprivileged } from '../../rigs/unprivileged.js';
import { until } from '../../rigs/until.js';
import { alive, frozen, go, plain, read, rig } from './rig.js';

const STUBBORN = (file) => `sh -c 'trap "" TERM; echo $$ > ${file}; exec sleep 600'`;
const DETACH = `perl -MPOSIX -e 'setsid; exec @ARGV'`;

t.test('an exit is reported with its status, and a stop is not', async (t) => {
  const r = rig(t);
  const supervisor = r.supervisor();
  await supervisor.start(r.target('echo out; echo err >&2; exit 3'), plain, go);
  t.same(r.exits, [], 'not before the start has settled');
  await until(() => r.exits.length);
  t.match(r.exits[0], { name: 'app', code: 3, signal: null });
  t.same(r.exits[0].output(), ['out', 'err']);
  t.equal(supervisor.pid('app'), null);

  const { pid } = await supervisor.restart(r.target('exec sleep 600'), null, go);
  await until(async () => (await r.record()).pid === pid);
  t.equal(statSync(r.recordPath()).mode & 0o777, 0o600);
  await supervisor.stop('app');
  t.notOk(alive(pid));
  t.notOk(existsSync(r.recordPath()));
  t.equal(r.exits.length, 1);
});

t.test('the whole old tree is gone before the new one starts', async (t) => {
  const r = rig(t);
  const supervisor = r.supervisor();
  const tree = r.target(`${STUBBORN('a')} & ${DETACH} ${STUBBORN('b')} & env -i ${STUBBORN('c')} & wait`);
  const { pid } = await supervisor.start(tree, plain, go);
  const old = [pid, await r.pidIn('a'), await r.pidIn('b'), await r.pidIn('c')];
  const stranger = r.stranger();
  await supervisor.restart(r.target(`ps -o stat= -p ${old.join()} | grep -v Z; echo checked`), null, go);
  await until(() => r.exits.length);
  t.same(r.exits[0].output(), ['checked']);
  t.ok(alive(stranger));
});

t.test('what a dead leader leaves is ended though nothing restarts it', async (t) => {
  const r = rig(t);
  const { pid } = await r.supervisor().start(r.target(`env -i ${STUBBORN('a')} & wait`), plain, go);
  const leftover = await r.pidIn('a');
  process.kill(pid, 'SIGKILL');
  await until(() => !alive(leftover) && !existsSync(r.recordPath()));
  t.match(r.exits, [{ code: null, signal: 'SIGKILL' }]);
});

t.test('a frozen child is given its stop signal and its grace', async (t) => {
  const r = rig(t);
  const supervisor = r.supervisor();
  const script = 'trap "echo bye; exit" USR1; echo up; while :; do sleep 1 & wait; done';
  const target = r.target(script);
  const { pid } = await supervisor.start(target, plain, go);
  supervisor.configure([r.target(script, { stop: { signal: 'SIGUSR1', graceMs: 60_000 } })]);
  await until(() => r.log());
  process.kill(pid, 'SIGSTOP');
  await until(() => frozen(pid));
  await supervisor.stop('app');
  t.match(r.log(), /bye/);
});

t.test('a tree that keeps forking into new sessions is ended', async (t) => {
  const r = rig(t);
  const supervisor = r.supervisor();
  await supervisor.start(r.target(`trap "" TERM; while :; do ${DETACH} sleep 600 & sleep 0.01; done`), plain, go);
  await until(() => r.marked('child').length > 5);
  await supervisor.stop('app');
  t.same(r.marked('child'), []);
});

t.test('a process that survives SIGKILL is named', async (t) => {
  const stuck = readProcess(rig(t).stranger());
  const tree = { target: 'app', members: () => [stuck], isMain: () => true, changed: delay };
  const { restore } = t.capture(process, 'kill');
  await t.rejects(endTree(tree, { signal: null, graceMs: 0 }), {
    message: new RegExp(`^cannot end app: pid ${stuck.pid} is still`),
  });
  restore();
});

t.test('nothing starts beside a tree that could not be ended', async (t) => {
  const r = rig(t);
  const supervisor = r.supervisor();
  const target = r.target(['sleep', '600']);
  const { pid } = await supervisor.start(target, plain, go);
  const { restore } = t.capture(Shims.prototype, 'end', () => Promise.reject(new Error('cannot end app')));
  for (let round = 0; round < 2; round++) await t.rejects(supervisor.restart(target, null, go), /^cannot end app/);
  restore();
  t.same(r.marked('child'), [pid]);
  const next = await supervisor.restart(target, null, go);
  t.same([alive(pid), r.marked('child')], [false, [next.pid]], 'until it could');
});

t.test('a restart from the exit of a child with no leftovers gives its order without yielding', async (t) => {
  const r = rig(t);
  const supervisor = r.supervisor();
  const target = r.target(['sleep', '600']);
  const first = await supervisor.start(target, plain, go);
  const calls = t.capture(ShimLink.prototype, 'call', ShimLink.prototype.call);
  const respawn = new Promise((resolve) => {
    r.onExit = () => resolve([supervisor.restart(target, null, go), calls().map(({ args }) => args[0])]);
  });
  process.kill(first.pid, 'SIGKILL');
  const [restart, orders] = await respawn;
  calls.restore();
  t.same(orders, ['spawn']);
  const second = await restart;
  t.equal(second.generation, first.generation);
  t.same([alive(first.pid), alive(second.pid)], [false, true]);
});

t.test('an abort starts nothing, but a stop that has begun still ends its tree', async (t) => {
  const r = rig(t);
  const supervisor = r.supervisor();
  const target = r.target(['sleep', '600']);
  await supervisor.start(target, plain, go);
  const abort = new AbortController();
  const restart = supervisor.restart(target, null, abort.signal);
  abort.abort();
  await t.rejects(restart, /cancelled/);
  await t.rejects(supervisor.start(target, plain, abort.signal), /cancelled/);
  t.same(r.marked('child'), []);
});

t.test('without inheritEnv a child gets PATH, HOME, what is declared and its marker', async (t) => {
  const r = rig(t);
  await r.supervisor().start(r.target(['env'], { inheritEnv: false, env: { A: '1' } }), plain, go);
  await until(() => r.exits.length);
  const names = r.exits[0].output().map((line) => line.replace(/(_[0-9A-F]{12})?=.*/, ''));
  t.same(names.filter((name) => !/^(HOME|NODE_V8_COVERAGE)$/.test(name)).sort(), [
    'A',
    'PATH',
    'PYTHONUNBUFFERED',
    'REMEDYD_TREE',
  ]);
});

t.test('a spawn failure names its cause', async (t) => {
  const r = rig(t);
  const supervisor = r.supervisor();
  writeFileSync(r.path('text'), 'true');
  writeFileSync(r.path('script'), '#!/no/such/shell\n', { mode: 0o755 });
  for (const [target, message] of [
    [r.target(['no-such-program']), /^cannot start app: the executable no-such-program was not found on PATH$/],
    [r.target(['./gone']), /the executable .*gone was not found$/],
    [r.target(['./script']), /the interpreter that/],
    [r.target(['./text']), /permission to execute \.\/text was denied$/],
    [r.target(['true'], { cwd: r.path('gone') }), /working directory .*gone does not exist$/],
    [r.target(['true'], { cwd: r.path('text') }), /is not a directory$/],
    [r.target(['true'], { env: { A: 'secret\0' } }), /holds a NUL character$/],
  ])
    await t.rejects(supervisor.start(target, plain, go), { message });
  t.same(r.exits, []);
});

t.test('an unwritable state folder stops no start, and is warned of once', async (t) => {
  const r = rig(t);
  mkdirSync(r.stateDir);
  for (const name of ['logs', 'children', 'generations']) writeFileSync(`${r.stateDir}/${name}`, '');
  const supervisor = r.supervisor();
  const target = r.target(['sleep', '600']);
  await supervisor.start(target, plain, go);
  const { pid } = await supervisor.restart(target, null, go);
  await supervisor.close();
  await until(() => r.marked('child').length);
  t.equal(r.warnings.length, 4, 'for the log, its pipe, the record and the generation');
  t.match((await r.supervisor().adopt([target])).get('app'), { kind: 'adopted', pid });
});

t.test('a state folder is the same one by any path', async (t) => {
  const r = rig(t);
  const target = r.target(['sleep', '600']);
  const { pid } = await r.supervisor().start(target, plain, go);
  await r.record();
  symlinkSync(r.stateDir, r.path('link'));
  const linked = createSupervisor({ stateDir: r.path('link'), log: console, onExit() {}, onEnvironment() {} });
  await linked.adopt([target]);
  t.equal((await linked.start(target, plain, go)).pid, pid);
  await linked.close();
});

t.test('it needs no privilege', { skip: process.getuid() !== 0 && 'every test here ran without any' }, async (t) => {
  const r = rig(t);
  chmodSync(r.dir, 0o777);
  // The shim is started as that user too, who must be able to read its code.
  const { argv } = await unprivileged(r);
  const target = r.target(`${DETACH} ${STUBBORN('a')} & wait`);
  const script = `
    const { createSupervisor } = await import(${JSON.stringify(join(argv[1], '../../rungs/process/supervisor.js'))});
    const { existsSync } = await import('node:fs');
    process.setgid(65534);
    process.setuid(65534);
    const supervisor = createSupervisor({ stateDir: 'unprivileged', log: console, onExit() {}, onEnvironment() {} });
    await supervisor.start(${JSON.stringify(target)}, { pin: null, install: false }, new AbortController().signal);
    while (!existsSync('a') || !fs.readFileSync('a').length) await new Promise((resolve) => setTimeout(resolve, 10));
    await supervisor.stop('app');
    await supervisor.close();`;
  const run = childProcess.spawnSync(process.execPath, ['--input-type=module', '-e', script], {
    cwd: r.dir,
    env: { PATH: process.env.PATH },
  });
  t.same([run.status, String(run.stderr)], [0, '']);
  t.notOk(alive(Number(read(r.path('a')))));
  t.equal(readFileSync(r.path('unprivileged/logs/app.log'), 'utf8'), '');
});
