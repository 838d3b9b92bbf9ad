import t from 'tap';
import { CHECKED, crash, MORTAL, sicken } from './docker-rig.js';
import { IDLE, startDocker } from '../../rigs/docker.js';
import { LATE_TRIALS } from '../../daemon/children.js';
import { containerSite, healed, stepsOf } from './containers.js';

const engine = await startDocker(t);
const test = (name, body) => t.test(name, { skip: !engine }, body);
const evidenceOf = ({ evidence }) => evidence.flatMap(({ summary, lines }) => [summary, ...lines]).join('\n');
const said = (site, id, pattern) =>
  site.until(async () => pattern.test(evidenceOf(await site.get(`/incidents/${id}`))));

test('a crash and a failing health check are each restarted, with the log as evidence', async (t) => {
  await engine.run('db', MORTAL);
  await engine.run('web', { ...CHECKED, script: `echo pool is empty >&2; ${IDLE}` });
  const site = await containerSite(t, engine, { targets: { db: 'db', web: 'web' } });
  await site.start();
  await Promise.all([site.target('db'), site.target('web')]);
  await Promise.all([crash(engine, 'db', 7), sicken(engine, 'web')]);

  const [db, web] = [await healed(site, 'db'), await healed(site, 'web')];
  t.same([stepsOf(db), stepsOf(web)], [['restart through docker'], ['restart through docker']]);
  t.match(evidenceOf(db), /exited with code 7/);
  t.match(evidenceOf(web), /no database/);
  await Promise.all([said(site, db.id, /^up$/m), said(site, web.id, /^pool is empty$/m)]);
  t.same([site.restarts(), site.hook.pages().length, site.proxy.seen(/exec/).length], [2, 0, 0]);
});

test('running out of memory is a crash that says so', async (t) => {
  const script = 'until [ -e /run/eat ]; do sleep 0.1; done; exec tail /dev/zero';
  await engine.run('db', { script, HostConfig: { ...MORTAL.HostConfig, Memory: 32 << 20, MemorySwap: 32 << 20 } });
  const site = await containerSite(t, engine, { targets: { db: 'db' } });
  await site.start();
  await site.target('db');
  await engine.exec('db', 'touch /run/eat');
  t.match(evidenceOf(await healed(site, 'db')), /out of memory/);
});

test("Docker's own restarts are counted and paged, and not fought", async (t) => {
  await engine.run('db', { ...MORTAL, HostConfig: { ...MORTAL.HostConfig, RestartPolicy: { Name: 'always' } } });
  const site = await containerSite(t, engine, { targets: { db: { docker: { container: 'db' }, caps: { max: 2 } } } });
  await site.start();
  await site.target('db');
  for (const count of [1, 2]) {
    await crash(engine, 'db', 1);
    await healed(site, 'db', count);
  }
  t.same(site.hook.pages(), []);
  await crash(engine, 'db', 1);
  const { incident } = await site.hook.page('restart-loop');
  t.equal(incident.attempts.length, 3);
  await engine.until('db', ({ State, RestartCount }) => State.Status === 'running' && RestartCount === 3);
  t.same(site.proxy.seen(/^POST/), []);
});

test('verification waits out the start period', async (t) => {
  await engine.run('db', {
    script: `(sleep 3; touch /run/ready) & ${IDLE}`,
    health: 'test -e /run/ready',
    Healthcheck: { StartPeriod: 60e9 },
    HostConfig: CHECKED.HostConfig,
  });
  const site = await containerSite(t, engine, { targets: { db: 'db' }, defaults: { verify: { timeout: '1s' } } });
  await site.start();
  await site.target('db', { probe: 'passing' });
  await engine.exec('db', 'rm /run/ready');
  await healed(site, 'db');
  t.same([site.restarts(), site.hook.pages()], [1, []]);
});

test('a shed pauses and limits, and ends on time with the daemon dead', async (t) => {
  const [batch] = await Promise.all([engine.run('batch', CHECKED), engine.run('api')]);
  const { id } = await engine.run('index');
  const api = { docker: { container: 'api' }, shed: { pause: ['batch'], limit: { index: 0.2 }, for: '12s' } };
  const site = await containerSite(t, engine, { targets: { api, batch: 'batch', index: 'index' } });
  // The kernel is asked: if the pause meets a health check, the engine may not answer until the lease is over.
  const seen = () => [engine.frozen(batch.id), engine.cpus(id)];
  await site.start();
  await Promise.all(['api', 'batch', 'index'].map((name) => site.target(name)));
  await site.diagnose({ target: 'api', class: 'contention' });
  const { shedUntil } = await site.target('batch', { state: 'shed' });
  await site.until(() => engine.cpus(id) === 0.2);
  await site.stop('SIGKILL');
  t.same(seen(), [true, 0.2]);

  await site.until(() => seen().every((each) => !each));
  t.ok(Date.now() >= Date.parse(shedUntil), 'and not before');
  await site.start();
  await Promise.all(['batch', 'index'].map((name) => site.target(name)));
  t.same(
    (await site.incidents()).map(({ target }) => target),
    ['api'],
  );
  t.equal(site.restarts(), 0);
});

test('two targets on one container share its lock and its cap', async (t) => {
  await engine.run('db', { ...CHECKED, Labels: { role: 'db' } });
  const targets = { sql: 'db', cache: { docker: { label: 'role=db' } } };
  const site = await containerSite(t, engine, { targets, defaults: { caps: { max: 2 } } });
  await site.start();
  for (const count of [1, 2]) {
    await Promise.all(['sql', 'cache'].map((name) => site.target(name, { probe: 'passing' })));
    await sicken(engine, 'db');
    await site.until(async () => {
      const incidents = await site.incidents();
      return site.restarts() >= count && incidents.every(({ state }) => ['watching', 'resolved'].includes(state));
    });
    t.equal(site.restarts(), count, 'one restart serves both');
  }
  for (const name of ['sql', 'cache']) t.equal((await site.get(`/targets/${name}`)).budgets.restart.left, 0);
  await sicken(engine, 'db');
  await site.hook.page('cap-reached');
  t.equal(site.restarts(), 2);
});

test('a budget outlives kill -9, a reload and a new container', async (t) => {
  await engine.run('db', MORTAL);
  const site = await containerSite(t, engine, { targets: { db: 'db' }, defaults: LATE_TRIALS });
  await site.start();
  await site.target('db');
  for (const count of [1, 2]) {
    await crash(engine, 'db', 1);
    await healed(site, 'db', count);
  }
  await site.stop('SIGKILL');
  await site.start();
  t.equal((await site.cli('reload')).code, 0);
  await site.target('db');
  await engine.remove('db');
  await site.target('db', { state: 'stopped' });
  await engine.run('db', MORTAL);
  t.equal((await site.target('db')).budgets.exit.left, 1);

  await crash(engine, 'db', 1);
  await healed(site, 'db', 3);
  await crash(engine, 'db', 1);
  await site.hook.page('cap-reached');
  t.equal(site.restarts(), 3);
});

test('what an operator stops or pauses stays so, also across a restart of the daemon', async (t) => {
  // It answers a stop with the exit code of a crash, and the engine has forgotten its events by the second start.
  const script = 'trap "exit 1" TERM; while :; do sleep 1000 & wait $!; done';
  const [db, web] = await Promise.all([engine.run('db', { script }), engine.run('web', CHECKED)]);
  const site = await containerSite(t, engine, { targets: { db: 'db', web: 'web' } });
  const left = () => Promise.all([site.target('db', { state: 'stopped' }), site.target('web', { state: 'paused' })]);
  await site.start();
  await Promise.all([site.target('db'), site.target('web')]);
  await Promise.all([db.stop(), web.pause()]);
  await left();
  await site.stop();
  site.proxy.forbid = /events.*since/;
  await site.start();
  await site.until(() => site.proxy.seen(site.proxy.forbid).length > 0);

  for (const target of ['db', 'web']) await site.diagnose({ target, class: 'crash' });
  t.ok(await site.incident({ target: 'db', state: 'waiting', reason: 'stopped' }));
  t.ok(await site.incident({ target: 'web', state: 'waiting', reason: 'paused' }));
  await left();
  t.match((await site.cli('status')).stdout, /^db +stopped [^]*^web +paused /m);
  t.same([site.proxy.seen(/^POST/), site.hook.pages()], [[], []]);
});

test("a container that shares another's network follows its restart, or else forbids it", async (t) => {
  await engine.run('vpn', CHECKED);
  const behind = { HostConfig: { NetworkMode: 'container:vpn' } };
  await engine.run('app', behind);
  const site = await containerSite(t, engine, { targets: { vpn: 'vpn', app: 'app' } });
  const network = (name) => engine.exec(name, 'readlink /proc/self/ns/net');
  await site.start();
  await Promise.all([site.target('vpn'), site.target('app')]);
  await sicken(engine, 'vpn');
  await healed(site, 'vpn');
  t.match(evidenceOf(await healed(site, 'app')), /lost its network when vpn/);
  t.equal(await network('app'), await network('vpn'));

  await engine.run('stranger', behind);
  await sicken(engine, 'vpn');
  const { incident } = await site.hook.page();
  t.match(incident.attempts.at(-1).detail, /^stranger would lose the network of vpn/);
  t.equal(site.restarts(), 2);
});
