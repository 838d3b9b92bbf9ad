import { renameSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import t from 'tap';
import { createSite } from '../rigs/daemon.js';

const MODULE = fileURLToPath(new URL('scripted-actuator.js', import.meta.url));
t.jobs = 3;

/** A daemon over targets that it does not run. `seen` is what the scripted controller says at first, by box. */
async function sidecar(t, config, seen = {}) {
  const site = await createSite(t);
  site.see = (box, observation) => {
    site.write('next.json', JSON.stringify(observation));
    renameSync(site.path('next.json'), site.path(`${box}.json`));
  };
  site.calls = () => site.read('calls').split('\n').filter(Boolean);
  site.intent = (target, intent) => site.api('POST', '/intents', { target, intent });
  for (const [box, observation] of Object.entries(seen)) site.see(box, observation);
  site.configure({ actuators: { scripted: { module: MODULE, options: { dir: site.dir } } }, ...config });
  return site;
}

const scripted = (options = {}) => ({ custom: { scripted: options } });

t.test('what was seen dead in the middle of a deploy is not restarted when the deploy ends', async (t) => {
  const site = await sidecar(t, {
    targets: {
      db: { exec: { status: 'echo >> asked; test -e up || exit 3', every: '50ms', restart: 'echo restart >> calls' } },
    },
  });
  site.write('up');
  await site.start();
  await site.target('db');
  await site.intent('db', 'deploying');
  site.remove('up');
  site.remove('asked');
  await site.until(() => site.read('asked').length >= 3);
  site.write('up');
  await site.intent('db', 'running');
  await site.target('db');
  t.same([site.calls(), await site.incidents()], [[], []]);
});

t.test('a target that its owner is still starting gets its allowance, and a later death gets none', async (t) => {
  const site = await sidecar(
    t,
    { targets: { db: { ...scripted(), probe: { exec: 'true', startup: '1h' } }, clock: scripted() } },
    { db: { state: 'dead' }, clock: { state: 'running' } },
  );
  await site.start();
  await site.target('clock');
  t.same(await site.incidents(), []);
  site.see('db', { state: 'running', instance: '1' });
  site.see('clock', { state: 'stopped' });
  await site.target('clock', { state: 'stopped' });
  site.see('db', { state: 'dead', instance: '1' });
  await site.until(() => site.calls().length > 0);
  t.equal(site.calls()[0], 'restart db');
});

t.test('a shed that will not end pages by itself, until it does', async (t) => {
  const site = await sidecar(t, {
    targets: {
      db: { probe: { exec: 'true' }, shed: { for: '500ms' }, exec: { shed: 'true', unshed: 'test -e mended' } },
    },
  });
  await site.start();
  await site.diagnose({ target: 'db', class: 'contention' });
  const page = await site.hook.page('undo-failed');
  t.equal(page.incident.title, 'db has a shed that will not end');
  site.write('mended');
  t.same((await site.hook.resolution()).resolves, [page.id]);
});

t.test("a shutdown lets another rung's restart finish", async (t) => {
  const site = await sidecar(t, {
    targets: {
      db: { exec: { restart: 'echo down >> calls; until test -e go; do sleep 0.02; done; echo up >> calls' } },
    },
  });
  await site.start();
  await site.diagnose({ target: 'db', class: 'crash' });
  await site.until(() => site.calls().length > 0);
  const closed = site.stop();
  await site.logged(/^shutting down/);
  site.write('go');
  t.equal(await closed, 0);
  t.same(site.calls(), ['down', 'up']);
});

t.test(
  'a rollback that was called off is taken up again, and the rejected generation is never committed',
  async (t) => {
    const target = {
      ...scripted(),
      probe: { exec: 'test -e well', every: '1h', startup: '0s' },
      verify: { timeout: '200ms' },
    };
    const site = await sidecar(t, { targets: { db: target } }, { db: { state: 'running' } });
    site.write('slow-undo');
    await site.start();
    await site.diagnose({ target: 'db', class: 'config-drift' });
    await site.until(() => site.calls().includes('undo began'));
    await site.intent('db', 'deploying');
    await site.incident(({ attempts }) => attempts.at(-1)?.outcome === 'cancelled');
    site.remove('slow-undo');
    site.write('well');
    await site.intent('db', 'running');
    await site.hook.page('rolled-back');
    t.same(site.calls(), ['redeploy db', 'undo began', 'undo began', 'undo ended']);
  },
);

t.test('a reload during an announced deploy is applied when that ends', async (t) => {
  const site = await createSite(t);
  const declare = (V) =>
    site.configure({ targets: { api: { process: { command: 'echo $V >> starts; exec sleep 600', env: { V } } } } });
  declare('one');
  await site.start();
  await site.until(() => site.read('starts'));
  await site.api('POST', '/intents', { target: 'api', intent: 'deploying' });
  declare('two');
  await site.api('POST', '/reload');
  t.match(await site.get('/targets/api'), { state: 'deploying', request: 'redeploy' });
  await site.api('POST', '/intents', { target: 'api', intent: 'running' });
  await site.until(() => site.read('starts').includes('two'));
  t.equal(site.read('starts'), 'one\ntwo\n');
});

t.test("a person's restart that fails says so, and starts no climb on a healthy target", async (t) => {
  const site = await sidecar(t, {
    targets: { db: { probe: { exec: 'true' }, exec: { restart: 'echo no such unit; exit 1' } } },
  });
  await site.start();
  t.match(await site.cli('restart', 'db'), { code: 1, stdout: /the restart failed: .*no such unit/ });
  const { attempts } = await site.incident({ state: 'watching' });
  t.same(
    attempts.map(({ actor }) => actor),
    ['admin'],
  );
  t.same(site.hook.messages, []);
});

t.test("targets in one container share a deploy's protection, and count its controller's restarts once", async (t) => {
  const box = (more) => ({ resource: 'box', state: 'running', ...more });
  const site = await sidecar(
    t,
    { targets: { a: scripted({ box: 'box' }), b: scripted({ box: 'box' }) } },
    { box: box({ instance: '0', ownRestarts: 0 }) },
  );
  await site.start();
  await site.target('b');
  site.see('box', box({ instance: '2', ownRestarts: 2 }));
  await site.incident({ state: 'watching' });
  t.match(await site.get('/targets/b'), { budgets: { exit: { left: 1 } } });

  await site.intent('a', 'deploying');
  site.see('box', box({ state: 'dead', instance: '2', ownRestarts: 2 }));
  await site.incident({ target: 'b', reason: 'deploying' });
  t.same([site.calls(), site.hook.pages()], [[], []]);
});

t.test('a controller that says "restarting" for ever does not keep the outage silent', async (t) => {
  const site = await sidecar(
    t,
    { targets: { db: { ...scripted(), pageAfter: '200ms' } } },
    { db: { state: 'restarting' } },
  );
  await site.start();
  t.match(await site.hook.page(), { reason: 'down-too-long', incident: { reason: 'controller-restarting' } });
  t.same(site.calls(), []);
});

t.test('a stop that was only seen once does not outlast the next run', async (t) => {
  const site = await sidecar(
    t,
    { targets: { db: scripted({ silent: true }) } },
    { db: { state: 'stopped', instance: '1' } },
  );
  await site.start();
  await site.diagnose({ target: 'db', class: 'crash', observedAt: Date.now() - 3_600_000 });
  await site.target('db', { state: 'stopped' });
  site.see('db', { state: 'dead', instance: '2' });
  await site.diagnose({ target: 'db', class: 'crash' });
  await site.until(() => site.calls().length > 0);
  t.equal(site.calls()[0], 'restart db');
});

t.test('while a dependency is down, only restarts are free', async (t) => {
  const down = { probe: { exec: 'false', every: '50ms', failures: 1, startup: '0s' }, pageAfter: '1h' };
  const dependant = (crash) => ({
    ...scripted({ box: 'dead' }),
    dependsOn: 'db',
    routes: { crash },
    verify: { timeout: '50ms' },
  });
  const site = await sidecar(
    t,
    { targets: { db: down, a: dependant(['redeploy']), b: dependant(['restart']) } },
    { dead: { state: 'dead' } },
  );
  await site.start();
  await site.until(() => site.calls().length > 4);
  t.same([...new Set(site.calls())], ['restart b']);
});

t.test('a stopped instance is remembered past its time to live, and good news takes no place', async (t) => {
  const pattern = {
    instances: { max: 2, ttl: '100ms' },
    caps: { window: '100ms' },
    exec: { restart: 'echo $REMEDYD_TARGET >> calls' },
  };
  const site = await sidecar(t, { targets: { 'w-*': pattern } });
  await site.start();
  t.equal((await site.cli('reset', 'w-*')).code, 0);
  await site.intent('w-1', 'stopped');
  await site.intent('w-2', 'running');
  await site.diagnose({ target: 'w-3', class: 'crash', status: 'cleared' });
  t.same(
    (await site.get('/targets')).targets.map(({ name }) => name),
    ['w-1'],
  );
  await site.diagnose({ target: 'w-4', class: 'ambiguous' });
  await site.incident({ reason: 'instance-expired' });
  await site.diagnose({ target: 'w-1', class: 'crash' });
  t.match(await site.incident({ target: 'w-1' }), { reason: 'stopped' });
});

t.test('shutdown stops the children even where SIGTERM would keep them', async (t) => {
  const site = await createSite(t);
  site.configure({ onShutdown: 'keep', targets: { api: { process: { command: ['sleep', '600'] } } } });
  await site.start();
  await site.target('api');
  await site.cli('shutdown');
  t.ok(await site.logged(/^api stopped$/));
});
