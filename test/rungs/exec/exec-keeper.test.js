import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, rmSync } from 'node:fs';
import t from 'tap';
import { Keepers } from '../../../dist/sys/undo-keepers.js';
import { createSite } from '../../rigs/daemon.js';
import { alive, pidsWithVariable } from '../../rigs/processes.js';
import { until } from '../../rigs/until.js';

const MODULE = new URL('../../../dist/sys/undo-keepers.js', import.meta.url).href;
t.jobs = 8;

async function setUp(t) {
  const site = await createSite(t);
  const undo = (script, more) => ({
    afterMs: 0,
    argv: ['sh', '-c', script],
    cwd: site.dir,
    env: { TEST_SITE: site.dir },
    ...more,
  });
  const allEnded = () => until(() => pidsWithVariable((each) => each === `TEST_SITE=${site.dir}`).length === 0);
  return { site, keepers: new Keepers(site.stateDir), undo, allEnded };
}

t.test('the undo runs after whoever armed it was killed, with its arguments as they were', async (t) => {
  const { site, keepers, undo, allEnded } = await setUp(t);
  const argv = ['sh', '-c', 'printf "%s|" "$@" "$(cat)" > undone', 'sh', '$(touch spliced)', 'a b', ''];
  const plan = JSON.stringify(undo('', { argv, input: '%s "in"', afterMs: 500 }));
  const script = `const { Keepers } = await import(process.argv[1]);
    await new Keepers('.remedyd').arm('../a/b', JSON.parse(process.argv[2]));
    process.kill(process.pid, 'SIGKILL');`;
  await once(site.spawn(process.execPath, ['--input-type=module', '-e', script, MODULE, plan]), 'exit');
  await allEnded();
  t.equal(site.read('undone'), '$(touch spliced)|a b||%s "in"|');
  t.equal(keepers.read('../a/b'), null);
});

t.test('a renewal replaces the older keeper, and a later daemon can disarm it', async (t) => {
  const { site, keepers, undo, allEnded } = await setUp(t);
  await keepers.arm('key', undo('echo first >> undone', { afterMs: 600_000, data: 1 }));
  await keepers.arm('key', undo('echo second >> undone', { afterMs: 600_000, data: { cpus: 2 } }));
  const later = new Keepers(site.stateDir);
  t.same(later.read('key'), { data: { cpus: 2 } });
  t.equal(later.read('another'), null);
  await later.disarm('key');
  await later.disarm('key');
  await allEnded();
  t.equal(site.read('undone'), '');
  t.equal(later.read('key'), null);
});

t.test('an undo that hangs or fails is tried again', async (t) => {
  const { site, keepers, undo, allEnded } = await setUp(t);
  const script = 'echo >> tries; case $(wc -l < tries) in *1) exec sleep 600;; *2) exit 1;; esac';
  await keepers.arm('key', undo(script, { timeoutMs: 2000 }));
  await allEnded();
  t.equal(site.read('tries').length, 3);
  t.equal(keepers.read('key'), null);
});

t.test('a pid that has a new owner is left alone, and a damaged lease is still owed', async (t) => {
  const { site, keepers, undo } = await setUp(t);
  const stranger = spawn('sleep', ['600'], { detached: true, stdio: 'ignore' });
  t.teardown(() => stranger.kill('SIGKILL'));
  await keepers.arm('key', undo('true', { afterMs: 600_000 }));
  const file = `.remedyd/leases/${readdirSync(site.path('.remedyd/leases'))[0]}`;
  site.write(file, '{"pi');
  t.strictSame(keepers.read('key'), { data: undefined });
  site.write(file, JSON.stringify({ pid: stranger.pid }));
  await keepers.disarm('key');
  t.ok(alive(stranger.pid));
});

t.test('an undo that cannot be armed says why, and leaves no keeper', async (t) => {
  const { site, keepers, undo, allEnded } = await setUp(t);
  await t.rejects(keepers.arm('key', undo('true', { cwd: site.path('gone') })), /directory .*gone does not exist/);
  site.write('.remedyd/leases');
  await t.rejects(keepers.arm('key', undo('true', { afterMs: 600_000 })), /could not be armed: EEXIST/);
  rmSync(site.path('.remedyd/leases'));
  await allEnded();
});
