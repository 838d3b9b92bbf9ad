import childProcess from 'node:child_process';
import { chmodSync, existsSync, mkdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import t from 'tap';
import { createSupervisor } from '../../../dist/rungs/process/supervisor.js';
import { until } from '../../rigs/until.js';
import { alive, frozen, go, plain, read, rig } from './rig.js';

const STUBBORN = (file) => `sh -c 'trap "" TERM; echo $$ > ${file}; exec sleep 600'`;
const DETACH = `perl -MPOSIX -e 'setsid; exec @ARGV'`;

for (const table of [undefined, 'ps']) {
  const by = table ?? 'default';

  t.test(`${by}: an exit is reported with its status, and a stop is not`, async (t) => {
    const r = rig(t, table);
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

  t.test(`${by}: the whole old tree is gone before the new one starts`, async (t) => {
    const r = rig(t, table);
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

  t.test(`${by}: what a dead leader leaves is ended though nothing restarts it`, async (t) => {
    const r = rig(t, table);
    const { pid } = await r.supervisor().start(r.target(`env -i ${STUBBORN('a')} & wait`), plain, go);
    const leftover = await r.pidIn('a');
    process.kill(pid, 'SIGKILL');
    await until(() => !alive(leftover) && !existsSync(r.recordPath()));
    t.match(r.exits, [{ code: null, signal: 'SIGKILL' }]);
  });
}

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

t.test('a process that survives SIGKILL is named, and nothing starts beside it', async (t) => {
  const r = rig(t);
  const supervisor = r.supervisor();
  const target = r.target(['sleep', '600']);
  const { pid } = await supervisor.start(target, plain, go);
  const restore = t.capture(process, 'kill').restore;
  await t.rejects(supervisor.restart(target, null, go), {
    message: new RegExp(`^cannot end app: pid ${pid} is still`),
  });
  restore();
  t.same(r.marked('child'), [pid]);
});

t.test('a restart from the exit of a child with no leftovers spawns without yielding', async (t) => {
  const r = rig(t);
  const supervisor = r.supervisor();
  const target = r.target(['sleep', '600']);
  const first = await supervisor.start(target, plain, go);
  const spawns = t.capture(childProcess, 'spawn', childProcess.spawn);
  syncBuiltinESMExports();
  const respawn = new Promise((resolve) => {
    r.onExit = () => resolve([supervisor.restart(target, null, go), spawns().length]);
  });
  process.kill(first.pid, 'SIGKILL');
  const [restart, spawned] = await respawn;
  spawns.restore();
  syncBuiltinESMExports();
  t.equal(spawned, 1);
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
  t.same(names.filter((name) => !/^(HOME|NODE_V8_COVERAGE)$/.test(name)).sort(), ['A', 'PATH', 'REMEDYD_TREE']);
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
  t.equal(r.warnings.length, 3, 'for the log, the record and the generation');
  t.match((await r.supervisor().adopt([target])).get('app'), { kind: 'adopted', pid });
});

t.test('a state folder is the same one by any path', async (t) => {
  const r = rig(t);
  const target = r.target(['sleep', '600']);
  const { pid } = await r.supervisor().start(target, plain, go);
  await r.record();
  symlinkSync(r.stateDir, r.path('link'));
  const linked = createSupervisor({ stateDir: r.path('link'), log: console, onExit() {}, onEnvironment() {} });
  t.equal((await linked.start(target, plain, go)).pid, pid);
  await linked.close();
});

t.test('it needs no privilege', { skip: process.getuid() !== 0 && 'every test here ran without any' }, async (t) => {
  const r = rig(t);
  chmodSync(r.dir, 0o777);
  const target = r.target(`${DETACH} ${STUBBORN('a')} & wait`);
  const script = `
    const { createSupervisor } = await import(${JSON.stringify(import.meta.resolve('../../../dist/rungs/process/supervisor.js'))});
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
