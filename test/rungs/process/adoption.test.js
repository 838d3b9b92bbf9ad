import { existsSync, rmSync, writeFileSync } from 'node:fs';
import t from 'tap';
import { until } from '../../rigs/until.js';
import { alive, go, plain, rig } from './rig.js';

const DETACH = `perl -MPOSIX -e 'setsid; exec @ARGV'`;

t.test('a child outlives kill -9, misses no line, is adopted and is watched', async (t) => {
  const r = rig(t);
  const target = r.target('i=0; while :; do echo $i; i=$((i+1)); sleep 0.01; done', { env: { TOKEN: 'hush' } });
  const started = await r.orphan(target);
  const length = r.log().length;
  await until(() => r.log().length > length + 10);

  const supervisor = r.supervisor();
  t.same([...(await supervisor.adopt([target]))], [['app', { kind: 'adopted', ...started }]]);
  t.same(await supervisor.start(target, plain, go), started, 'a start does not duplicate it');
  t.same(r.environments[0], { TOKEN: 'hush' });

  process.kill(started.pid, 'SIGKILL');
  await until(() => r.exits.length);
  t.match(r.exits, [{ code: null, signal: 'SIGKILL' }]);
  const lines = r.log().trim().split('\n');
  t.same(lines, [...lines.keys()].map(String));
  t.same(r.exits[0].output(), lines.slice(-40));
});

t.test('a saved pid that is now another process gets no signal', async (t) => {
  const r = rig(t);
  const target = r.target(['sleep', '600']);
  const { pid } = await r.orphan(target);
  process.kill(pid, 'SIGKILL');
  await until(() => !alive(pid));
  await r.killShims();
  const record = await r.record();
  const stranger = r.stranger();
  writeFileSync(r.recordPath(), JSON.stringify({ ...record, pid: stranger, start: record.start - 5 }));

  const supervisor = r.supervisor();
  t.match((await supervisor.adopt([target])).get('app'), { kind: 'died' });
  await supervisor.restart(target, null, go);
  await supervisor.stop('app');
  t.ok(alive(stranger));
});

t.test('a child is found by its marker whatever became of its record', async (t) => {
  const r = rig(t);
  const target = r.target(`${DETACH} sleep 600 & exec sleep 601`);
  const started = await r.orphan(target);
  const record = await r.record();
  for (const text of [null, '{"pid":', JSON.stringify({ ...record, pid: r.stranger(), start: record.start - 5 })]) {
    await r.killShims();
    if (text) writeFileSync(r.recordPath(), text);
    else rmSync(r.recordPath());
    const supervisor = r.supervisor();
    await until(() => r.marked('child').length === 2);
    t.same((await supervisor.adopt([target])).get('app'), { kind: 'adopted', ...started });
    await supervisor.close();
  }
});

t.test('a detached grandchild is not taken for its dead leader', async (t) => {
  const r = rig(t);
  const target = r.target(`${DETACH} sh -c 'echo $$ > a; exec sleep 600' & wait`);
  const { pid } = await r.orphan(target);
  const grandchild = await r.pidIn('a');
  process.kill(pid, 'SIGKILL');
  await until(() => !alive(pid));
  await r.killShims();
  rmSync(r.recordPath());
  t.same((await r.supervisor().adopt([target])).get('app'), { kind: 'absent' });
  t.ok(await until(() => !alive(grandchild)));
});

t.test('a record of another boot is no death', async (t) => {
  const r = rig(t);
  const target = r.target(['sleep', '600']);
  const { pid } = await r.orphan(target);
  process.kill(pid, 'SIGKILL');
  await until(() => !alive(pid));
  await r.killShims();
  writeFileSync(r.recordPath(), JSON.stringify({ ...(await r.record()), bootId: 'earlier' }));
  t.same((await r.supervisor().adopt([target])).get('app'), { kind: 'absent' });
  await until(() => !existsSync(r.recordPath()));
});

t.test('a child that is no longer declared is found, and stopped with its own settings', async (t) => {
  const r = rig(t);
  const script = 'trap "echo bye; exit" USR1; echo up; while :; do sleep 1 & wait; done';
  const started = await r.orphan(r.target(script, { stop: { signal: 'SIGUSR1', graceMs: 60_000 } }));
  await until(() => r.log());
  const supervisor = r.supervisor();
  t.same([...(await supervisor.adopt([]))], [['app', { kind: 'adopted', ...started }]]);
  await supervisor.stop('app');
  t.match(r.log(), /bye/);
});

t.test('with the whole state folder lost, a child is adopted and given a generation', async (t) => {
  const r = rig(t);
  const target = r.target(['sleep', '600']);
  const { pid } = await r.orphan(target);
  rmSync(r.stateDir, { recursive: true });
  const supervisor = r.supervisor();
  const generation = await supervisor.declared(target);
  t.same((await supervisor.adopt([target])).get('app'), { kind: 'adopted', pid, generation });
  t.match(await supervisor.rollback(target, generation, go), { generation });
});

t.test('the children of another state folder are left alone', async (t) => {
  const [ours, theirs] = [rig(t), rig(t)];
  const { pid } = await theirs.orphan(theirs.target(['sleep', '600']));
  const supervisor = ours.supervisor();
  const target = ours.target(['sleep', '600']);
  t.same((await supervisor.adopt([target])).get('app'), { kind: 'absent' });
  await supervisor.stop('app');
  t.ok(alive(pid));
});
