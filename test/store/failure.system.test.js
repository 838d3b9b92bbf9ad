import { execFileSync, spawnSync } from 'node:child_process';
import fs, { rmSync, truncateSync, writeFileSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { join } from 'node:path';
import t from 'tap';
import { until } from '../rigs/until.js';
import { contents, crashCopy, filesIn, folder, open, remote } from './rig.js';

const BIG = { text: 'x'.repeat(20_000) };
const succeeds = (command, ...args) => spawnSync(command, args).status === 0;
const keysOf = (status) => status.contents.budgets.map(([key]) => key);
const writable = (daemon) => until(async () => (await daemon.call('status')).failure === null);

/** Each makes a folder whose writes can be refused, or answers null where this machine does not allow that. */
const DISKS = {
  ENOSPC(t) {
    const mount = folder(t);
    if (!succeeds('mount', '-t', 'tmpfs', '-o', 'size=512k', 'tmpfs', mount)) return null;
    t.teardown(() => execFileSync('umount', ['-l', mount]));
    const filler = join(mount, 'filler');
    const fill = () => t.throws(() => writeFileSync(filler, Buffer.alloc(1 << 20), { flag: 'a' }), { code: 'ENOSPC' });
    return { dir: join(mount, 'state'), fill, free: () => rmSync(filler) };
  },
  EFBIG(t) {
    if (!succeeds('prlimit', '--version')) return null;
    const limit = (daemon, bytes) => execFileSync('prlimit', [`--pid=${daemon.pid}`, `--fsize=${bytes}:`]);
    return { dir: folder(t), fill: (daemon) => limit(daemon, 100), free: (daemon) => limit(daemon, 'unlimited') };
  },
};

for (const [code, makeDisk] of Object.entries(DISKS)) {
  const scenario = (name, run) =>
    t.test(`${code}: ${name}`, async (t) => {
      const disk = makeDisk(t);
      if (!disk) return t.pass('this machine cannot make such a disk', { skip: true });
      await run(t, disk, remote(t));
    });

  scenario('changes wait in memory and are written when there is room', async (t, disk, daemon) => {
    await daemon.call('open', disk.dir);
    await daemon.call('put', 'before', { n: 1 });
    disk.fill(daemon);
    t.strictSame(await daemon.call('put', 'during', BIG), { written: false, toldAtOnce: false });
    await daemon.call('put', 'later', { n: 2 });
    t.equal(await daemon.call('sync'), false);
    disk.free(daemon);
    await until(async () => (await daemon.call('status')).failures.length === 2);
    t.match(await daemon.call('status'), { failure: null, failures: [new RegExp(code), null] });
    await daemon.kill();

    const next = await remote(t).call('open', disk.dir);
    t.strictSame([next.damage, keysOf(next)], [null, ['before', 'during', 'later']]);
  });

  for (const ending of ['kill', 'close']) {
    scenario(
      `a ${ending} with changes unwritten is damage, at every start on the full disk`,
      async (t, disk, daemon) => {
        await daemon.call('open', disk.dir);
        await daemon.call('put', 'before', { n: 1 });
        disk.fill(daemon);
        await daemon.call('put', 'during', BIG);
        if (ending === 'close') await daemon.call('close');

        for (let start = 0; start < 2; start++) {
          await daemon.kill();
          daemon = remote(t);
          disk.fill(daemon);
          const status = await daemon.call('open', disk.dir);
          t.match(status, { failure: new RegExp(code), damage: /changes that it could not write/ });
          t.strictSame(keysOf(status), ['before']);
        }
        disk.free(daemon);
        await writable(daemon);
        await daemon.kill();
        t.match(await remote(t).call('open', disk.dir), { failure: null, damage: /could not write/ });
      },
    );
  }

  scenario('a start on a full disk that changes nothing loses nothing', async (t, disk, daemon) => {
    const first = await open(t, disk.dir);
    first.set('budgets', 'before', { n: 1 });
    await first.close();
    disk.fill(daemon);
    t.match(await daemon.call('open', disk.dir), { failure: new RegExp(code), damage: null });
    await daemon.call('close');
    disk.free(daemon);
    const next = await open(t, disk.dir);
    t.strictSame([next.damage, next.epoch, contents(next)], [null, first.epoch, contents(first)]);
  });

  scenario('the very first start on a full disk gives no fresh budget to the second', async (t, disk, daemon) => {
    disk.fill(daemon);
    t.match(await daemon.call('open', disk.dir), { failure: new RegExp(code), damage: null });
    await daemon.call('put', 'during', BIG);
    disk.fill(daemon);
    await daemon.call('close');
    disk.free(daemon);
    t.match((await open(t, disk.dir)).damage, /could not write/);
  });
}

t.test('a journal that is deleted while in use is written anew', async (t) => {
  const dir = folder(t);
  const daemon = remote(t);
  await daemon.call('open', dir);
  await daemon.call('put', 'before', { n: 1 });
  rmSync(join(dir, 'journal'), { recursive: true });
  t.equal(await daemon.call('sync'), false);
  await writable(daemon);
  await daemon.kill();
  const next = await remote(t).call('open', dir);
  t.strictSame([next.damage, keysOf(next)], [null, ['before']]);
});

t.test('after failed syncs nothing is trusted to be on disk, and retries do not pile up', async (t) => {
  const dir = folder(t);
  const store = await open(t, dir);
  let failedSyncs = 0;
  const { fdatasync } = fs;
  const restore = () => {
    fs.fdatasync = fdatasync;
    syncBuiltinESMExports();
  };
  t.teardown(restore);
  fs.fdatasync = (_, done) => setImmediate(done, new Error(`EIO: i/o error, sync ${++failedSyncs}`));
  syncBuiltinESMExports();

  store.set('budgets', 'api', { n: 1 });
  t.strictSame(await Promise.all([store.sync(), store.sync()]), [false, false]);
  truncateSync(join(dir, 'journal/2.jsonl'));
  await until(() => failedSyncs >= 3);
  t.equal(store.failure, 'EIO: i/o error, sync 1');
  t.equal(filesIn(join(dir, 'journal')).length, 3);
  const killedMeanwhile = crashCopy(t, dir);
  restore();
  t.type((await open(t, killedMeanwhile)).damage, 'string');

  await until(() => store.failure === null);
  await store.close();
  truncateSync(join(dir, 'state.json'));
  const next = await open(t, dir);
  t.strictSame([next.damage, contents(next)], [null, contents(store)]);
});
