import { chmodSync, lstatSync, mkdirSync, readdirSync, readlinkSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { until } from '../../rigs/until.js';
import { alive, go, plain, read, rig } from './rig.js';

/** A target with one declared file, that prints the file and its variables. */
function deployed(t) {
  const r = rig(t);
  const [from, path] = [r.path('declared.conf'), r.path('live/app.conf')];
  writeFileSync(from, 'one', { mode: 0o640 });
  const version = (env, more) =>
    r.target('echo "$(cat live/app.conf) ${A-none} ${B-none}"; exec sleep 600', {
      env,
      files: [{ path, from }],
      ...more,
    });
  const prints = (line) => until(() => r.log().endsWith(`${line}\n`));
  return { r, from, path, version, prints, supervisor: r.supervisor() };
}

t.test('a generation covers what runs, and not how it is stopped or logged', async (t) => {
  const { supervisor, version, from } = deployed(t);
  const id = await supervisor.declared(version({ A: '1', B: '2' }));
  const same = version({ B: '2', A: '1' }, { stop: { signal: 'SIGINT', graceMs: 1 }, restart: 'on-failure' });
  t.equal(await supervisor.declared(same), id);
  const ids = [id];
  for (const more of [{ revision: 'r2' }, { cwd: '/' }, { inheritEnv: false }, { argv: ['true'] }, { env: {} }])
    ids.push(await supervisor.declared(version({ A: '1', B: '2' }, more)));
  writeFileSync(from, '');
  ids.push(await supervisor.declared(same));
  rmSync(from);
  ids.push(await supervisor.declared(same));
  t.equal(new Set(ids).size, ids.length);
});

t.test('a start installs what is missing, and reports drift as the generation that really runs', async (t) => {
  const { supervisor, version, path } = deployed(t);
  const target = version({});
  const declared = await supervisor.declared(target);
  t.equal((await supervisor.start(target, plain, go)).generation, declared);
  t.equal(statSync(path).mode & 0o777, 0o640);
  t.same(await supervisor.compare(target, null), { declared, differences: [] });

  await supervisor.stop('app');
  writeFileSync(path, 'edited');
  t.not((await supervisor.start(target, plain, go)).generation, declared);
  t.same((await supervisor.compare(version({ A: 'secret' }), null)).differences, [path, 'environment']);

  await supervisor.stop('app');
  t.equal((await supervisor.start(target, { pin: null, install: true }, go)).generation, declared);
});

t.test('a redeploy gives exactly the declaration, and keeps what it replaced', async (t) => {
  const { r, supervisor, version, path, prints } = deployed(t);
  await supervisor.start(version({ A: '1', B: '1' }), plain, go);
  await prints('one 1 1');
  writeFileSync(path, 'edited');
  chmodSync(path, 0o664);
  const next = version({ A: '2' });
  t.equal((await supervisor.redeploy(next, null, go)).generation, await supervisor.declared(next));
  await prints('one 2 none');
  t.equal(statSync(path).mode & 0o777, 0o664);
  t.same(readdirSync(r.path('live')), ['app.conf']);
  const replaced = join(r.stateDir, 'replaced/app');
  const kept = readdirSync(replaced).map((name) => join(replaced, name));
  t.same(
    kept.map((file) => [read(file), statSync(file).mode & 0o777]),
    [['edited', 0o600]],
  );

  for (let edit = 0; edit < 22; edit++) {
    writeFileSync(path, `edit ${edit}`);
    await supervisor.redeploy(next, null, go);
  }
  t.equal(readdirSync(replaced).length, 20);
});

t.test('a redeploy that cannot be done leaves the child and the files alone', async (t) => {
  const { r, supervisor, version, from, path } = deployed(t);
  const target = version({});
  const { pid } = await supervisor.start(target, plain, go);
  rmSync(from);
  await t.rejects(supervisor.redeploy(target, null, go), { message: `cannot deploy app: ${from} does not exist` });
  writeFileSync(from, '');
  truncateSync(from, 9 * 2 ** 20);
  await t.rejects(supervisor.redeploy(target, null, go), /larger than the 8 MiB/);
  writeFileSync(from, 'two');
  mkdirSync(r.path('folder'));
  const files = [...target.files, { path: r.path('folder'), from }];
  await t.rejects(supervisor.redeploy({ ...target, files }, null, go), /folder is not a regular file/);
  await t.rejects(supervisor.rollback(target, '../../key', go), /is not stored/);
  t.ok(alive(pid));
  t.same([read(path), readdirSync(r.path('live'))], ['one', ['app.conf']]);
});

t.test('a rollback pins, across daemons, until the declaration changes', async (t) => {
  const { r, supervisor, version, from, path, prints } = deployed(t);
  const good = await supervisor.start(version({ A: 'good' }), plain, go);
  writeFileSync(from, 'two');
  const bad = version({ A: 'bad' });
  const pin = { generation: good.generation, rejected: (await supervisor.redeploy(bad, null, go)).generation };
  await prints('two bad none');
  t.equal((await supervisor.rollback(bad, good.generation, go)).generation, good.generation);
  await prints('one good none');
  await supervisor.close();

  const next = r.supervisor();
  await next.adopt([bad]);
  t.same(await next.compare(bad, pin), { declared: pin.rejected, differences: [] });
  t.same((await next.compare(bad, null)).differences, [path, 'environment']);
  t.equal((await next.restart(bad, pin, go)).generation, good.generation);
  t.same((await next.compare(bad, pin)).differences, []);
  writeFileSync(path, 'edited');
  t.equal((await next.redeploy(bad, pin, go)).generation, good.generation);
  await next.stop('app');
  rmSync(path);
  t.equal((await next.start(bad, { pin, install: false }, go)).generation, good.generation);

  writeFileSync(from, 'three');
  await next.redeploy(bad, pin, go);
  await prints('three bad none');
});

t.test('no symlink leads a rollback to overwrite the declared file', async (t) => {
  const { r, supervisor, version, from, path } = deployed(t);
  const target = version({});
  const { generation } = await supervisor.start(target, plain, go);
  writeFileSync(from, 'two');
  rmSync(path);
  symlinkSync(from, path);
  await supervisor.rollback(target, generation, go);
  t.same([read(from), read(path), lstatSync(path).isFile()], ['two', 'one', true]);

  writeFileSync(path, 'two');
  rmSync(from);
  symlinkSync(r.path('live/app.conf'), from);
  await t.rejects(supervisor.rollback(target, generation, go), /is the declared file/);
  t.equal(read(from), 'two');
});

t.test('a flipped symlink is a new generation, but not for a proxy, and an upgrade is none', async (t) => {
  const r = rig(t);
  const flip = (name) => {
    mkdirSync(r.path(name));
    rmSync(r.path('current'), { force: true });
    symlinkSync(name, r.path('current'));
  };
  flip('one');
  const target = r.target(['sleep', '600'], { cwd: r.path('current') });
  // State format 1 named every generation as a proxy's is named.
  const unresolved = { ...target, process: { ...target.process, anyFolder: true } };
  const old = r.supervisor();
  const { pid, generation } = await old.start(unresolved, plain, go);
  await r.record();
  await old.close();

  const next = r.supervisor();
  t.same((await next.adopt([target])).get('app'), { kind: 'adopted', pid, generation });
  t.same(await next.compare(target, null), { declared: generation, differences: [] });
  flip('two');
  t.same((await next.compare(target, null)).differences, ['cwd']);
  t.equal(await next.declared(unresolved), generation);
  t.not((await next.redeploy(target, null, go)).generation, generation);
  const back = await next.rollback(target, generation, go);
  t.equal(readlinkSync(`/proc/${back.pid}/cwd`), r.path('one'));
});

t.test('stored generations are sealed, pruned, and refused when damaged', async (t) => {
  const { r, supervisor, version } = deployed(t);
  const ids = [];
  for (let n = 0; n < 6; n++) ids.push((await supervisor.redeploy(version({ A: `hush-${n}` }), null, go)).generation);
  await supervisor.prune('app', [ids[0]]);
  const folder = join(r.stateDir, 'generations/app');
  t.equal(readdirSync(folder).length, 4);
  t.notMatch(read(join(folder, ids[0])), /hush|sleep/);
  t.ok(await supervisor.rollback(version({}), ids[0], go));

  writeFileSync(join(folder, ids[5]), 'x'.repeat(100));
  await t.rejects(supervisor.rollback(version({}), ids[5], go), /damaged/);
  await supervisor.restart(version({}), { generation: ids[5], rejected: '' }, go);
  t.match(r.warnings, [/pinned generation of app is lost/]);
});
