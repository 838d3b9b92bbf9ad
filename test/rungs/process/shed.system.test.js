import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { until } from '../../rigs/until.js';
import { alive, frozen, go, plain, rig } from './rig.js';

const LONG_MS = 600_000;
const lease = (mode, forMs = LONG_MS) => ({ mode, forMs, pin: null });
const keepers = (r) => r.marked('pause|stop');

t.test('a pause freezes the whole tree, is renewed by one keeper, and is undone', async (t) => {
  const r = rig(t);
  const supervisor = r.supervisor();
  const target = r.target(`perl -MPOSIX -e 'setsid; exec @ARGV' sh -c 'echo $$ > a; exec sleep 600' & wait`);
  const started = await supervisor.start(target, plain, go);
  const tree = [started.pid, await r.pidIn('a')];
  await supervisor.shed(target, lease('pause'));
  await until(() => tree.every(frozen));
  const first = await until(() => keepers(r).length === 2 && keepers(r));
  t.notOk(first.some(frozen));

  await supervisor.shed(target, lease('pause'));
  t.notOk(first.some(alive));
  t.ok(await until(() => keepers(r).length === 2 && tree.every(frozen)), 'a shell and its sleep');

  t.same(await supervisor.unshed('app'), started);
  t.same(await supervisor.unshed('app'), started);
  t.notOk(tree.some(frozen));
  t.same([keepers(r), r.exits], [[], []]);
});

t.test('a stop raises no exit, puts no secret on disk, and its undo starts nothing', async (t) => {
  const r = rig(t);
  const supervisor = r.supervisor();
  const target = r.target(['sleep', '600'], { env: { TOKEN: 'hush-hush' } });
  const { pid } = await supervisor.start(target, plain, go);
  await supervisor.shed(target, lease('stop'));
  t.notOk(alive(pid));
  const files = readdirSync(r.stateDir, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  t.notOk(files.some((file) => readFileSync(join(file.parentPath, file.name)).includes('hush-hush')));
  t.equal(await supervisor.unshed('app'), null);
  t.same([keepers(r), r.marked('child'), r.exits], [[], [], []]);
});

t.test('a pause ends with the daemon dead', async (t) => {
  const r = rig(t);
  const { pid } = await r.orphan(r.target(['sleep', '600']), lease('pause', 1400));
  await until(async () => !(await r.record()).paused && keepers(r).length === 0);
  t.ok(alive(pid) && !frozen(pid));
});

t.test('a stop ends with the daemon dead, and the next one adopts the new child', async (t) => {
  const r = rig(t);
  // More than one variable can hold.
  const BULK = 'x'.repeat(100_000);
  const target = r.target('echo "up $WORD"; exec sleep 600', { env: { WORD: 'é', BULK } });
  const { pid, generation } = await r.orphan(target, lease('stop', 1400));
  await r.record();
  const found = (await r.supervisor().adopt([target])).get('app');
  t.match(found, { kind: 'adopted', generation });
  t.not(found.pid, pid);
  t.equal(found.pid, (await r.record()).pid);
  await until(() => r.log().endsWith('up é\n'));
});

t.test('unshed adopts a child that the keeper started, which waited out the grace', async (t) => {
  const r = rig(t);
  const supervisor = r.supervisor();
  const target = r.target('trap "" TERM; echo $$ > a; exec sleep 600', { stop: { signal: 'SIGTERM', graceMs: 1500 } });
  const { pid, generation } = await supervisor.start(target, plain, go);
  await r.pidIn('a');
  await supervisor.shed(target, lease('stop', 1));
  await r.record();
  const started = await supervisor.unshed('app');
  t.not(started.pid, pid);
  t.same(started, { pid: (await r.record()).pid, generation });
});

for (const [verb, call] of Object.entries({
  unshed: (supervisor) => supervisor.unshed('app'),
  stop: (supervisor) => supervisor.stop('app'),
  restart: (supervisor, target) => supervisor.restart(target, null, go),
  start: (supervisor, target) => supervisor.start(target, plain, go),
})) {
  t.test(`${verb} disarms the keeper of an earlier daemon`, async (t) => {
    for (const mode of ['pause', 'stop']) {
      const r = rig(t);
      const target = r.target(['sleep', '600']);
      await r.orphan(target, lease(mode));
      const supervisor = r.supervisor();
      t.match((await supervisor.adopt([target])).get('app'), { kind: mode === 'pause' ? 'adopted' : 'absent' });
      const intact = () => keepers(r).length === 2 && r.marked('child').every(frozen);
      t.ok(await until(intact), 'adoption leaves the lease alone');
      await call(supervisor, target);
      t.same(keepers(r), []);
      t.notOk(r.marked('child').some(frozen));
    }
  });
}

t.test('adoption resumes our pause once its keeper is gone, and not a person’s', async (t) => {
  const r = rig(t);
  const [ours, theirs] = [r.target(['sleep', '600']), r.target(['sleep', '600'], { name: 'other' })];
  const shed = await r.orphan(ours, lease('pause'));
  const held = await r.orphan(theirs);
  await until(() => keepers(r).length === 2);
  process.kill(held.pid, 'SIGSTOP');
  process.kill(-keepers(r).find((pid) => isGroup(pid)), 'SIGKILL');
  await until(() => keepers(r).length === 0 && frozen(shed.pid) && frozen(held.pid));
  const supervisor = r.supervisor();
  await supervisor.adopt([ours, theirs]);
  await supervisor.unshed('other');
  t.same([frozen(shed.pid), frozen(held.pid)], [false, true]);
});

function isGroup(pid) {
  try {
    return process.kill(-pid, 0);
  } catch {
    return false;
  }
}
