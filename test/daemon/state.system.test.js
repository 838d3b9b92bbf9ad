import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { createSite } from '../rigs/daemon.js';
import { alive } from '../rigs/processes.js';
import { cutInHalf, filesIn } from '../store/rig.js';
import { allPages, command, kill, killAndRecover, left, linesIn, restartDaemon, running, shell } from './children.js';
import { fileSizeLimit } from './unwritable.js';

t.jobs = 2;

const HARMS = { emptied: (path) => truncateSync(path), 'cut short': cutInHalf };

for (const [name, harm] of Object.entries(HARMS)) {
  t.test(`with state.json ${name}, budgets and intents are kept, and the cap still pages`, async (t) => {
    const site = await createSite(t);
    site.configure({ defaults: { caps: { max: 2 } }, targets: { api: shell('api'), held: shell('held') } });
    await site.start();
    await command(site, 'stop', 'held');
    await killAndRecover(site, 'api');
    await site.stop(name === 'emptied' ? 'SIGKILL' : 'SIGTERM');
    harm(site.path('.remedyd/state.json'));

    await site.start();
    t.equal(await left(site, 'api', 'exit'), 1);
    t.equal((await site.get('/targets/held')).state, 'stopped');
    await killAndRecover(site, 'api');
    await kill(site, 'api');
    await site.hook.page('cap-reached');
    t.equal((await allPages(site)).length, 1);
  });

  t.test(`with every state file ${name}, budgets count as spent and a page goes out`, async (t) => {
    const site = await createSite(t);
    site.configure({ targets: { api: shell('api') } });
    await site.start();
    await killAndRecover(site, 'api');
    await site.stop('SIGKILL');
    for (const path of filesIn(site.stateDir)) harm(path);

    await site.start();
    await site.hook.page('state-damaged');
    const pid = await running(site, 'api');
    t.same(site.starts('api').filter(alive), [pid]);
    await restartDaemon(site);
    t.same([await left(site, 'api', 'exit'), await left(site, 'api', 'restart')], [0, 0]);
    await site.diagnose({ target: 'api', class: 'crash' });
    await site.hook.page('cap-reached');
    t.ok(alive(pid));

    await command(site, 'reset', 'api');
    t.equal(await left(site, 'api', 'exit'), 3);
  });
}

/** Each readies a site for writes to be refused, or answers null where this machine does not allow that. */
const DISKS = {
  'a full disk'(t, site) {
    mkdirSync(site.stateDir);
    if (spawnSync('mount', ['-t', 'tmpfs', '-o', 'size=1m', 'tmpfs', site.stateDir]).status !== 0) return null;
    t.teardown(() => execFileSync('umount', ['-l', site.stateDir]));
    const filler = join(site.stateDir, 'filler');
    const fill = () => t.throws(() => writeFileSync(filler, Buffer.alloc(2 << 20)), { code: 'ENOSPC' });
    return { fill, free: () => rmSync(filler) };
  },
  'a limit on file size': (_, site) => fileSizeLimit(site),
};

for (const [name, makeDisk] of Object.entries(DISKS)) {
  t.test(`${name}: dead children are restarted and counted, other actions are held, and it pages`, async (t) => {
    const site = await createSite(t);
    const disk = makeDisk(t, site);
    if (!disk) return t.pass(`this machine cannot make ${name}`, { skip: true });
    const web = { ...shell('web'), probe: { exec: 'true', every: '100ms', timeout: '20s' } };
    site.configure({ targets: { api: shell('api'), web, noisy: {} } });
    await site.start();
    await killAndRecover(site, 'api');
    const pid = await running(site, 'web');

    disk.fill();
    // The last block of the journal may still have room, which this evidence takes up.
    await site.diagnose({ target: 'noisy', class: 'ambiguous', evidence: Array(40).fill('word '.repeat(50)) });
    await site.hook.page('state-unwritable');
    t.match(await site.get('/health'), { status: 'failing', parts: { state: { status: 'failing' } } });
    t.equal((await site.diagnose({ target: 'web', class: 'crash' })).reason, 'not-stored');
    await site.incident({ target: 'web', reason: 'state-unwritable' });
    const respawned = await killAndRecover(site, 'api');
    t.equal(await left(site, 'api', 'exit'), 1);
    t.same(site.starts('web'), [pid]);

    disk.free();
    await site.hook.resolution();
    await site.diagnose({ target: 'noisy', class: 'ambiguous' });
    await restartDaemon(site);
    t.equal(await running(site, 'api'), respawned);
    t.equal(await left(site, 'api', 'exit'), 1);
    t.same(
      (await allPages(site)).map(({ reason }) => reason),
      ['state-unwritable'],
    );
  });
}

t.test('state from a newer version is refused, untouched', async (t) => {
  const site = await createSite(t);
  site.configure({ targets: { api: shell('api') } });
  await site.start();
  await running(site, 'api');
  await site.stop();
  site.write('.remedyd/state.json', site.read('.remedyd/state.json').replace('"version":2', '"version":3'));
  const everything = () => [
    readdirSync(site.stateDir),
    filesIn(site.stateDir).map((path) => [path, readFileSync(path)]),
  ];
  const before = everything();

  const { code, stderr } = await site.cli('run');
  t.not(code, 0);
  t.match(linesIn(stderr), { length: 1, 0: /format 3/ });
  t.strictSame(everything(), before);
  t.equal(site.starts('api').length, 1);
});

t.test('a second daemon on one state folder is refused, and the first is not disturbed', async (t) => {
  const site = await createSite(t);
  site.configure({ targets: { api: shell('api') } });
  const first = await site.start();
  const pid = await running(site, 'api');

  const { code, stderr } = await site.cli('run');
  t.equal(code, 1);
  t.match(linesIn(stderr), { length: 1, 0: RegExp(`in use .*pid ${first.pid}`) });
  t.match(JSON.parse((await site.cli('status', '--json')).stdout), { pid: first.pid, targets: [{ pid }] });
  t.same(site.starts('api'), [pid]);
  t.equal(statSync(site.stateDir).mode & 0o777, 0o700);
});
