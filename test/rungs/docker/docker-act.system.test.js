import { dirname, join } from 'node:path';
import t from 'tap';
import { failureOf } from '../../../dist/rungs/docker/failures.js';
import { isOwnContainer } from '../../../dist/rungs/docker/self.js';
import { IDLE, IMAGE, startDocker } from '../../rigs/docker.js';
import { until } from '../../rigs/until.js';
import { createBench, never } from './docker-rig.js';

const engine = await startDocker(t);
const test = (name, body) => t.test(name, { skip: !engine }, body);
const paused = async (name) => (await engine.inspect(name)).State.Paused;
const permanent = (message) => ({ kind: 'permanent', message });

test('a closed gate opens no connection, but for an undo that is owed', async (t) => {
  await engine.run('db');
  const closed = await createBench(t, engine, { db: 'db' }, { settings: { enabled: false, allow: ['restart'] } });
  const db = closed.targets.get('db');
  closed.watch();
  t.match(closed.reports, [{ state: 'unavailable', why: /set docker\.enabled to true/ }]);
  await t.rejects(closed.act('restart', 'db'), permanent(/set docker\.enabled to true$/));
  await t.rejects(closed.act('redeploy', 'db'), permanent(/true and add redeploy to docker\.allow$/));
  await t.rejects(closed.shed([closed.member('db')]), permanent(/add shed to docker\.allow$/));
  await t.rejects(closed.observe('db'), permanent(/gate is closed/));
  await t.rejects(closed.actuator.logs(db, never), permanent(/gate is closed/));
  await t.rejects(closed.undo('redeploy', 'db'), permanent(/gate is closed/));
  await t.rejects(closed.actuator.commit(db, never), permanent(/gate is closed/));
  t.equal(await closed.actuator.compare(db, null, never), null);
  await closed.undo('shed', 'db');
  t.equal(closed.proxy.connections, 0);

  const open = await createBench(t, engine, { db: 'db', site: { probe: { tcp: '127.0.0.1:1' } } });
  await t.rejects(open.act('restart', 'site'), permanent('site declares no container'));
  await open.shed([open.member('db')]);
  await open.undo('shed', 'db', open.another({ enabled: false, allow: [], endpoint: closed.proxy.endpoint }));
  t.notOk(await paused('db'));
  t.equal(closed.proxy.connections, 0, 'the undo goes to the engine that was shed');
});

test('restart keeps to the stop time-out, and leaves what a person stopped or paused', async (t) => {
  const slow = await engine.run('slow', { script: 'sleep 1000; :', StopTimeout: 1 });
  const endless = await engine.run('endless', { StopTimeout: -1 });
  await (await engine.run('dead', { script: `[ -e /tmp/ran ] || { touch /tmp/ran; exit 9; }; ${IDLE}` })).wait();
  const bench = await createBench(t, engine, { slow: 'slow', endless: 'endless', dead: 'dead' });
  await bench.act('restart', 'slow');
  await bench.act('restart', 'endless');
  t.same(await bench.act('restart', 'dead'), { detail: 'started the container dead' });
  t.same(
    bench.proxy.seen(/^POST/).map(({ line }) => line.split('/').at(-1)),
    ['restart?t=1', 'restart?t=60', 'restart?t=10'],
  );

  await slow.pause();
  await t.rejects(bench.act('restart', 'slow'), permanent(/^somebody paused slow/));
  await endless.stop({ t: 0 });
  await t.rejects(bench.act('restart', 'endless'), permanent(/^somebody stopped endless/));

  await engine.remove('dead');
  const stubborn = await engine.run('dead', { script: 'sleep 1000; :', StopTimeout: 100 });
  bench.watch();
  await bench.reported('dead', { state: 'running' });
  const reports = bench.reports.length;
  await stubborn.kill({ signal: 'TERM' });
  await until(() => bench.reports.slice(reports).some(({ name }) => name === 'dead'));
  await t.rejects(bench.act('restart', 'dead'), permanent(/^somebody is stopping dead/));
  t.equal(bench.proxy.seen(/^POST/).length, 3);
});

test('a follower whose owner somebody recreated is recreated too, if the gate allows', async (t) => {
  await engine.run('vpn');
  await engine.run('app', { HostConfig: { NetworkMode: 'container:vpn' } });
  const bench = await createBench(t, engine, { app: 'app' });
  const network = (name) => engine.exec(name, 'readlink /proc/self/ns/net');
  bench.watch();
  await bench.reported('app', { state: 'running' });
  await engine.remove('vpn');
  await engine.run('vpn');
  const before = await bench.reported('app', { health: 'unhealthy' });
  t.match(before.detail, /recreated or removed/);

  const request = { action: 'restart', target: bench.targets.get('app'), members: [] };
  const narrow = bench.another({ allow: ['restart'] });
  await t.rejects(narrow.act(request, never), permanent(/^app must be recreated .* add redeploy to docker\.allow$/));
  await bench.act('restart', 'app');
  t.equal((await bench.reported('app', ({ instance }) => instance !== before.instance)).health, undefined);
  t.equal(await network('app'), await network('vpn'));
  t.same(bench.states('app'), ['running']);
});

test('a limit is lifted to exactly what was there, also after a renewal', async (t) => {
  const kinds = {
    free: [{}, null],
    nano: [{ NanoCpus: 9e8 }, 0.9],
    quota: [{ CpuQuota: 40_000, CpuPeriod: 50_000 }, 0.8],
    tight: [{ NanoCpus: 1e8 }, 0.1],
  };
  const names = Object.keys(kinds);
  const ids = await Promise.all(names.map(async (name) => (await engine.run(name, { HostConfig: kinds[name][0] })).id));
  const bench = await createBench(t, engine, Object.fromEntries(names.map((name) => [name, name])));
  const cpus = () => ids.map((id) => engine.cpus(id));
  await bench.shed(names.map((name) => bench.member(name, 0.5)));
  t.same(cpus(), [0.5, 0.5, 0.5, 0.1], 'and never raised');
  await bench.shed(names.map((name) => bench.member(name, 0.25)));
  t.same(cpus(), [0.25, 0.25, 0.25, 0.1]);
  for (const name of names) {
    await bench.undo('shed', name, bench.another());
    t.match((await engine.inspect(name)).HostConfig, kinds[name][0]);
    t.notOk(bench.owed(name));
  }
  t.same(cpus(), [null, 0.9, 0.8, 0.1]);
});

test('two targets on one container do not take a limit of ours for the original', async (t) => {
  const { id } = await engine.run('batch');
  const declare = { image: IMAGE, command: ['sh', '-c', IDLE] };
  const bench = await createBench(t, engine, { one: { docker: { container: 'batch', declare } }, two: 'batch' });
  await bench.shed([bench.member('one', 0.5), bench.member('two', 0.25)]);
  const drift = async () => (await bench.actuator.compare(bench.targets.get('one'), null, never)).differences;
  t.same(await drift(), [], 'nor for drift');
  await bench.undo('shed', 'one');
  await bench.undo('shed', 'two');
  t.equal(engine.cpus(id), null);
  t.same(await drift(), []);
});

test("a shed and its undo leave a person's doing alone", async (t) => {
  const names = ['held', 'batch', 'tuned'];
  const [held, , tuned] = await Promise.all(names.map((name) => engine.run(name)));
  const bench = await createBench(t, engine, Object.fromEntries([...names, 'gone'].map((name) => [name, name])));
  await held.pause();
  await t.rejects(bench.shed([bench.member('held')]), permanent(/held was paused by somebody else/));
  const members = [bench.member('gone'), bench.member('held'), bench.member('batch'), bench.member('tuned', 0.5)];
  t.match((await bench.shed(members)).detail, /no container has the name gone; .*; batch paused; tuned held to 0.5/);

  await engine.remove('batch');
  await (await engine.run('batch')).pause();
  await tuned.update({ CpuQuota: 70_000 });
  for (const name of names) await bench.undo('shed', name);
  t.same([await paused('held'), await paused('batch'), engine.cpus(tuned.id)], [true, true, 0.7]);
});

test('the keeper is armed before the pause, and only stays if that may have happened', async (t) => {
  await engine.run('batch');
  const bench = await createBench(t, engine, { batch: { docker: { container: 'batch', timeout: '2s' } } });
  const { proxy } = bench;
  const armed = [];
  proxy.intercept = ({ line }) => void (line.endsWith('/pause') && armed.push(bench.owed('batch')));
  proxy.forbid = /\/pause/;
  await t.rejects(bench.shed([bench.member('batch')]), permanent(/cannot pause batch: .* forbids that call/));
  t.notOk(bench.owed('batch'));

  Object.assign(proxy, { forbid: null, mute: /\/pause/ });
  await t.rejects(bench.shed([bench.member('batch')]), { kind: 'uncertain' });
  t.same(armed, [true, true]);
  await until(() => paused('batch'));
  await bench.act('restart', 'batch');
  t.same([await paused('batch'), bench.owed('batch')], [false, false], 'a restart ends the lease');
});

test('a socket that is absent, silent or something else gives one sorted line', async (t) => {
  const bench = await createBench(t, engine, { db: { docker: { container: 'db', timeout: '1s' } } });
  const { proxy } = bench;
  const absent = bench.another({ endpoint: { kind: 'socket', path: join(dirname(proxy.socket), 'none.sock') } });
  await t.rejects(bench.observe('db', absent), { kind: 'transient', message: /no Docker socket at .*none\.sock$/ });

  proxy.silent = /./;
  await t.rejects(bench.act('restart', 'db'), { kind: 'transient', message: /gave no answer in 1s$/ });
  const answers = [
    [(response) => response.writeHead(401).end(), permanent(/^cannot inspect db: .* forbids that call \(HTTP 401\)$/)],
    [(response) => response.end('<html>'), permanent(/does not answer as a Docker engine does$/)],
    [(response) => response.writeHead(302, { location: '/elsewhere' }).end(), permanent(/does not answer as/)],
    [(response) => response.writeHead(500).end('{"message":"a\\nb"}'), { kind: 'transient', message: /db: a b$/ }],
    [(response) => response.destroy(), { kind: 'transient', message: /closed the connection/ }],
    [(response) => response.write('{"Id":') || true, { kind: 'transient', message: /gave no answer/ }],
  ];
  for (const [answer, failure] of answers) {
    proxy.intercept = (call, response) => answer(response);
    await t.rejects(bench.observe('db'), failure);
  }
});

test('TLS', async (t) => {
  await engine.run('db');
  const bench = await createBench(t, engine, { db: 'db' }, { tls: true });
  const { endpoint } = bench.proxy;
  const using = (tls) => bench.observe('db', bench.another({ endpoint: { ...endpoint, tls } }));
  t.match(await bench.observe('db'), { state: 'running' });
  await t.rejects(using({ ...endpoint.tls, caFile: undefined }), permanent(/TLS with tcp:.* failed .*docker\.tls$/));
  await t.rejects(using({ caFile: `${endpoint.tls.caFile}.none` }), permanent(/cannot read a file of docker\.tls/));
  await bench.shed([bench.member('db')], 500);
  await until(() => !bench.owed('db'));
  t.notOk(await paused('db'), 'the keeper gets through too');
});

// Root may open any socket, and the engine needs root.
t.test('a socket that this user may not open is a permanent failure', async (t) => {
  const error = Object.assign(new Error('connect EACCES'), { code: 'EACCES' });
  t.match(failureOf(error, 'restart db', '/a.sock', true), permanent(/^cannot restart db: this user may not open/));
});

t.test('the signs of our own container', async (t) => {
  const id = 'ab12'.repeat(16);
  const own = (signs) => isOwnContainer(id, { mountinfo: '', cgroup: '0::/', hostname: 'ab12', ...signs });
  t.notOk(own({}));
  t.ok(own({ hostname: id.slice(0, 12) }));
  t.ok(own({ cgroup: `0::/system.slice/docker-${id}.scope` }));
  t.ok(own({ mountinfo: `9 8 8:1 /var/lib/docker/containers/${id}/hostname /etc/hostname rw - ext4 /dev/sda1 rw` }));
  t.notOk(own({ mountinfo: `9 8 0:5 / /var/lib/docker/containers/${id}/mounts/shm rw - tmpfs shm rw` }), 'on the host');
});
