import { chmodSync, existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { until } from '../rigs/until.js';
import { contents, crashCopy, filesIn, folder, lastSegment, linesOf, open } from './rig.js';

t.test('a new folder is fresh and private, and the files of others are left alone', async (t) => {
  const dir = folder(t);
  chmodSync(dir, 0o755);
  writeFileSync(join(dir, 'token'), 'secret', { mode: 0o600 });
  const store = await open(t, dir);
  t.strictSame([store.damage, store.failure, contents(store)], [null, null, { budgets: [], incidents: [] }]);
  t.equal(JSON.parse(readFileSync(join(dir, 'state.json'), 'utf8')).version, 2);
  t.equal(statSync(dir).mode & 0o777, 0o700);
  for (const path of filesIn(dir)) t.equal(statSync(path).mode & 0o777, 0o600, path);
  t.equal(readFileSync(join(dir, 'token'), 'utf8'), 'secret');
});

t.test('a folder that cannot be used is refused in one line', async (t) => {
  const file = join(folder(t), 'file');
  writeFileSync(file, '');
  await t.rejects(open(t, file), { name: 'UserError', message: /state folder: it is a file$/ });
  await t.rejects(open(t, join(file, 'below')), { name: 'UserError', message: /not a directory/ });
});

t.test('any series of changes reads back the same and in order, from journal and from snapshot', async (t) => {
  const dir = folder(t);
  const store = await open(t, dir);
  const model = new Map();
  let seed = 7;
  const below = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
  const keys = ['10', '9', '1', '__proto__', 'a\nb', 'é😀', ''];
  for (let round = 0; round < 15; round++) {
    for (let step = 0; step < 60; step++) {
      const key = keys[below(keys.length)];
      const value = [step, null, undefined, { nested: [step] }][below(4)];
      const record = below(4) === 0 ? null : { ...model.get(key), [`field${below(3)}`]: value };
      store.set('budgets', key, record);
      if (record) model.set(key, record);
      else model.delete(key);
      if (below(6) === 0) store.write();
    }
    store.write();
    const replayed = await open(t, crashCopy(t, dir));
    t.strictSame([...replayed.tables.budgets], JSON.parse(JSON.stringify([...model])));
  }
  await store.close();
  const reopened = await open(t, dir);
  t.strictSame([...reopened.tables.budgets], JSON.parse(JSON.stringify([...model])));
  t.strictSame([reopened.epoch, reopened.damage], [store.epoch, null]);
});

t.test('a write holds only the fields that changed, once for each key', async (t) => {
  const dir = folder(t);
  const store = await open(t, dir);
  const incident = { state: 'observing', note: 'x', evidence: { log: 'x'.repeat(60_000) } };
  store.set('incidents', '1', incident);
  store.write();
  store.set('incidents', '1', { ...incident, state: 'waiting' });
  store.set('incidents', '1', { state: 'acting', evidence: incident.evidence });
  store.set('incidents', '2', incident);
  store.set('incidents', '2', null);
  store.write();
  t.equal(store.write(), true, 'with nothing to write it succeeds');
  const lines = linesOf(lastSegment(dir));
  t.equal(lines.length, 2);
  t.strictSame(JSON.parse(lines[1]).changes, [
    { op: 'patch', table: 'incidents', key: '1', base: 2, set: { state: 'acting' }, unset: ['note'] },
  ]);
});

t.test('syncs answer in the order of the calls', async (t) => {
  const store = await open(t, folder(t));
  const answers = [];
  const calls = [];
  for (let n = 0; n < 100; n++) {
    if (n % 3 === 0) store.set('budgets', 'api', { n });
    calls.push(store.sync().then((ok) => answers.push([n, ok])));
    if (n % 10 === 0) await new Promise(setImmediate);
  }
  await Promise.all(calls);
  t.strictSame(
    answers,
    calls.map((_, n) => [n, true]),
  );
});

t.test('old segments go, and the previous snapshot stays enough to rebuild from', async (t) => {
  const dir = folder(t);
  const store = await open(t, dir);
  let n = 0;
  await until(async () => {
    for (let i = 0; i < 4; i++) store.set('incidents', `big${i}`, { text: String(n++).padEnd(50_000, '.') });
    await store.sync();
    return !existsSync(join(dir, 'journal/4.jsonl')) && n > 100;
  });
  await store.close();
  t.ok(filesIn(join(dir, 'journal')).length <= 2);
  writeFileSync(join(dir, 'state.json'), '');
  const reopened = await open(t, dir);
  t.strictSame([reopened.damage, contents(reopened)], [null, contents(store)]);
});

t.test('close writes what is pending, can be repeated, and ends writing', async (t) => {
  const dir = folder(t);
  const store = await open(t, dir);
  store.set('budgets', 'api', { n: 1 });
  await Promise.all([store.close(), store.close()]);
  store.set('budgets', 'late', { n: 2 });
  t.strictSame([store.write(), await store.sync()], [false, false]);
  t.strictSame([...(await open(t, dir)).tables.budgets], [['api', { n: 1 }]]);
});

t.test('a table that this version does not know is carried along', async (t) => {
  const dir = folder(t);
  const newer = await open(t, dir, { tables: ['repairs'] });
  newer.set('repairs', 'r', { n: 1 });
  await newer.close();
  for (let i = 0; i < 2; i++) await (await open(t, dir)).close();
  t.strictSame(contents(await open(t, dir, { tables: ['repairs'] })), { repairs: [['r', { n: 1 }]] });
});

t.test('the clock goes on across restarts and reboots, and never back', async (t) => {
  const dir = folder(t);
  let [boot, uptime] = ['first', 5000];
  const machine = { bootId: () => boot, uptimeMs: () => uptime };
  let store = await open(t, dir, { machine });
  const restart = async (...next) => {
    await store.close();
    [boot, uptime] = next;
    store = await open(t, dir, { machine });
    return store.now();
  };
  t.equal(store.now(), 5000);
  t.equal(await restart('first', 9000), 9000, 'downtime within a boot counts');
  t.equal(await restart('second', 100), 9100, 'a reboot adds only the new uptime');
  t.equal(await restart('second', 600), 9600);
  t.equal(await restart('second', 10), 9600, 'less uptime in the same boot');
  uptime = 60;
  t.equal(store.now(), 9650, 'and it does not stall');
  store.set('budgets', 'api', { at: store.now() });
  store.write();
  [boot, uptime] = ['third', 1];
  t.equal((await open(t, crashCopy(t, dir), { machine })).now(), 9651, 'after a power cut');
});
