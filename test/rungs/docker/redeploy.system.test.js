import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { IDLE, IMAGE, startDocker } from '../../rigs/docker.js';
import { declare, family, NEVER, redeployerAt, swapsIn } from './redeploy-rig.js';

const engine = await startDocker(t);
const test = (name, body) => engine && t.test(name, async (t) => body(t, await setUp(t)));

async function setUp(t) {
  const proxy = await engine.proxy(t);
  const state = t.testdir();
  const heard = [];
  const redeployer = redeployerAt(proxy.endpoint, state, { onEnvironment: (env) => heard.push(env) });
  return { proxy, state, heard, redeployer, redeploy: (target) => redeployer.redeploy(target, null, NEVER) };
}

async function makeImage(reference, changes) {
  const [repo, tag] = reference.split(':');
  const base = await engine.docker.createContainer({ Image: IMAGE, Cmd: ['true'] });
  await base.commit({ _query: { container: base.id, repo, tag, changes: changes.join('\n') }, _body: {} });
  await base.remove();
}

const ALWAYS = { RestartPolicy: { Name: 'always' } };

test('the old container is kept until the commit, and its surroundings carry over', async (t, rig) => {
  const { redeployer, redeploy, state, proxy, heard } = rig;
  const IPAM = { Config: [{ Subnet: '10.77.0.0/24' }] };
  await engine.docker.createNetwork({ Name: 'front', Internal: true, IPAM });
  const back = await engine.docker.createNetwork({ Name: 'back', Internal: true });
  const front = { Aliases: ['www'], IPAMConfig: { IPv4Address: '10.77.0.9' } };
  const lender = await engine.create('lender', { Volumes: { '/lent': {} } });
  const kept = {
    PortBindings: { '80/tcp': [{ HostIp: '127.0.0.1', HostPort: '8080' }] },
    RestartPolicy: { Name: 'on-failure', MaximumRetryCount: 4 },
    LogConfig: { Type: 'json-file', Config: { 'max-size': '1m' } },
    Tmpfs: { '/scratch': 'size=1m' },
    CapDrop: ['NET_RAW'],
    ReadonlyRootfs: true,
    SecurityOpt: ['no-new-privileges'],
    NetworkMode: 'front',
  };
  const old = await engine.run('web', {
    health: 'true',
    Env: ['MODE=drifted', 'STRAY=1'],
    Labels: { role: 'web', stray: '1', 'com.docker.compose.config-hash': 'abc' },
    Volumes: { '/anonymous': {} },
    ExposedPorts: { '80/tcp': {} },
    StopTimeout: 7,
    NetworkingConfig: { EndpointsConfig: { front } },
    HostConfig: {
      ...kept,
      Binds: ['named:/named/', `${state}:/bound:ro`],
      Mounts: [{ Type: 'volume', Target: '/mounted' }],
      VolumesFrom: ['lender'],
      CpuQuota: 20_000,
    },
  });
  await lender.remove();
  await back.connect({ Container: 'web', EndpointConfig: { Aliases: ['api'] } });
  await engine.exec('web', 'for d in anonymous named mounted lent; do echo $d >/$d/mark; done');
  const before = await old.inspect();
  const env = { MODE: 'declared-secret' };
  const changes = { env, labels: { tier: '1' }, user: '7', workdir: '/tmp/', cpus: 0.5, memoryBytes: 64 << 20 };
  const target = declare('web', changes, { kind: 'label', label: 'role=web' });

  const drift = await redeployer.compare(target, null);
  t.strictSame(drift.differences, ['user', 'workdir', 'cpus', 'memory', 'env MODE', 'env STRAY']);
  t.equal((await redeploy(target)).generation, drift.declared);
  t.strictSame(await redeployer.compare(target, null), { declared: drift.declared, differences: [] });
  t.strictSame(await family(engine, 'web'), { web: 'running', 'web-remedyd-old': 'exited' });
  t.equal((await old.inspect()).HostConfig.RestartPolicy.Name, 'no');

  const now = await engine.inspect('web');
  t.hasStrict(now.HostConfig, { ...kept, NanoCpus: 5e8, Memory: 64 << 20 });
  t.hasStrict(now.Config, { StopTimeout: 7, Healthcheck: before.Config.Healthcheck, Hostname: now.Id.slice(0, 12) });
  t.strictSame(now.Config.Env, ['MODE=declared-secret']);
  t.strictSame(now.Config.Labels, { role: 'web', tier: '1', 'com.docker.compose.config-hash': 'abc' });
  const mounts = ({ Mounts }) => Mounts.map(({ Source, Destination, RW }) => [Destination, Source, RW]).sort();
  t.strictSame(mounts(now), mounts(before));
  t.hasStrict(now.NetworkSettings.Networks, {
    front: { IPAddress: '10.77.0.9', Aliases: ['www', now.Config.Hostname] },
    back: { Aliases: ['api', now.Config.Hostname] },
  });
  t.strictSame(heard.at(-1), env);
  t.notMatch(readFileSync(join(state, 'containers/web.swap.json'), 'utf8'), /secret/);
  t.strictSame(proxy.seen(/secret/), [], 'no URL holds the environment');

  await redeployer.commit(target);
  await redeployer.commit(target);
  await redeployer.rollback(target);
  t.strictSame(await family(engine, 'web'), { web: 'running' });
  t.equal((await engine.inspect('web')).Id, now.Id);
  t.equal(await engine.exec('web', 'echo $(cat /*/mark)'), 'anonymous lent mounted named');
  t.strictSame(swapsIn(state), []);
});

test("the old image's defaults give way to the new one's", async (t, { redeployer, redeploy }) => {
  const defaults = (n) => [
    ...[`ENV VERSION=${n} ONLY_${n}=1`, `LABEL v${n}=1`, `EXPOSE 800${n}`, `USER ${n}`, `WORKDIR /w${n}`],
    ...[`HEALTHCHECK CMD echo ${n}`, `CMD ${JSON.stringify(['sh', '-c', IDLE, `v${n}`])}`, `VOLUME /v${n}`],
  ];
  await makeImage('app:1', defaults(1));
  await makeImage('app:2', defaults(2));
  await engine.run('app', { Image: 'app:1', Cmd: null });
  const target = declare('app', { image: 'app:2', command: undefined });
  t.strictSame((await redeployer.compare(target, null)).differences, ['image']);
  await redeploy(target);
  const { Config, Mounts } = await engine.inspect('app');
  const image = (await engine.docker.getImage('app:2').inspect()).Config;
  for (const key of ['Env', 'Labels', 'ExposedPorts', 'User', 'WorkingDir', 'Healthcheck', 'Cmd']) {
    t.strictSame(Config[key], image[key], key);
  }
  t.strictSame(Mounts.map(({ Destination }) => Destination).sort(), ['/v1', '/v2'], 'no data is left behind');
  t.strictSame((await redeployer.compare(target, null)).differences, []);
});

test("an entrypoint of [''] does away with the image's, for good", async (t, { redeployer, redeploy }) => {
  await makeImage('wrapped:1', ['ENTRYPOINT ["false"]']);
  await engine.run('host');
  await engine.run('bare', { Image: 'wrapped:1', Entrypoint: [''], HostConfig: { NetworkMode: 'container:host' } });
  const target = declare('bare', { image: 'wrapped:1', entrypoint: [''] });
  t.strictSame((await redeployer.compare(target, null)).differences, [], 'it is no drift');
  await redeployer.rejoin(target);
  t.equal((await engine.inspect('bare')).Path, 'sh', 'a copy runs what the original ran');
  await redeploy(target);
  t.strictSame((await redeployer.compare(target, null)).differences, [], 'nor is it after a redeploy');
});

test('privileges come from the declaration alone', async (t, { redeployer, redeploy }) => {
  const Devices = [{ PathOnHost: '/dev/zero', PathInContainer: '/dev/a', CgroupPermissions: 'rwm' }];
  const SecurityOpt = ['seccomp=unconfined', 'no-new-privileges'];
  const loose = { Privileged: true, CapAdd: ['SYS_ADMIN'], Devices, PidMode: 'host', UTSMode: 'host', SecurityOpt };
  await engine.create('loose', { HostConfig: { ...loose, NetworkMode: 'host' } });
  const target = declare('loose', { capAdd: ['NET_ADMIN'], devices: ['/dev/null:/dev/b:r'] });
  t.strictSame((await redeployer.compare(target, null)).differences, ['privileges']);
  await redeploy(target);
  const { HostConfig: host } = await engine.inspect('loose');
  t.strictSame(
    [host.Privileged, host.CapAdd, host.PidMode, host.UTSMode, host.SecurityOpt, host.MaskedPaths.length > 0],
    [false, ['NET_ADMIN'], '', '', ['no-new-privileges'], true],
  );
  t.equal(host.NetworkMode, 'host', 'a network is kept, whichever it is');
  t.strictSame(host.Devices, [{ PathOnHost: '/dev/null', PathInContainer: '/dev/b', CgroupPermissions: 'r' }]);
  t.strictSame((await redeployer.compare(target, null)).differences, []);
});

test('a rollback brings back the last verified container, and pins', async (t, { redeployer, redeploy, state }) => {
  const old = await engine.run('pin', { HostConfig: ALWAYS });
  await redeploy(declare('pin', { env: { TRY: '1' } }));
  const target = declare('pin', { env: { TRY: '2' } });
  const { generation } = await redeploy(target);
  t.strictSame(await family(engine, 'pin'), { pin: 'running', 'pin-remedyd-old': 'exited' });
  await engine.restart();
  await redeployer.recover(target);
  t.strictSame(await family(engine, 'pin'), { pin: 'running', 'pin-remedyd-old': 'exited' }, 'after an engine restart');

  await redeployer.rollback(target);
  await redeployer.rollback(target);
  await redeployer.commit(target);
  t.strictSame(await family(engine, 'pin'), { pin: 'running' });
  t.hasStrict(await engine.inspect('pin'), { Id: old.id, HostConfig: ALWAYS });
  t.strictSame(swapsIn(state), []);
  t.strictSame(await redeployer.compare(target, generation), { declared: generation, differences: [] });
  t.strictSame((await redeployer.compare(declare('pin', { env: { TRY: '3' } }), generation)).differences, ['env TRY']);
  await t.rejects(redeployer.redeploy(target, generation, NEVER), { kind: 'permanent', message: /was rolled back/ });
});

test('what can fail without harm fails while the old container runs', async (t, rig) => {
  const { redeployer, redeploy, proxy, state } = rig;
  const old = await engine.run('safe', { HostConfig: ALWAYS });
  const { State } = await old.inspect();
  const refuses = async (promise, message, kind = 'permanent') => {
    await t.rejects(promise, { kind, message });
    t.strictSame(await family(engine, 'safe'), { safe: 'running' });
    t.hasStrict(await old.inspect(), { State, HostConfig: ALWAYS }, 'it was not touched');
  };
  // This address is the engine's own loopback, in its private network namespace.
  await refuses(redeploy(declare('safe', { image: '127.0.0.1:1/absent' })), /^cannot pull the image/);
  t.match(decodeURIComponent(proxy.seen(/images\/create/)[0].line), /absent:latest$/);
  await refuses(redeploy(declare('safe', { image: 'two words' })), /not the name of an image/);
  await refuses(redeploy(declare('safe', { memoryBytes: 1000 })), /^cannot create the new container: .*memory/);
  await refuses(redeploy(declare('absent')), /no container has the name absent/);
  for (const call of ['create', 'rename', 'update', 'stop']) {
    proxy.forbid = new RegExp(`^POST /containers/(\\w+/)?${call}`);
    await refuses(redeploy(declare('safe')), /forbids that call/);
  }
  proxy.forbid = undefined;

  const cancel = new AbortController();
  proxy.intercept = ({ line }) => void (/images/.test(line) && cancel.abort());
  await refuses(redeployer.redeploy(declare('safe'), null, cancel.signal), /cancelled/, 'transient');
  t.strictSame(swapsIn(state), []);

  const bare = { name: 'safe', docker: { ...declare('safe').docker, declaration: null } };
  await refuses(redeploy(bare), /declares nothing/);
  t.equal(await redeployer.compare(bare, null), null);

  rmSync(join(state, 'containers'), { recursive: true });
  writeFileSync(join(state, 'containers'), '');
  await refuses(redeploy(declare('safe')), /records of redeploys/);
});

test('a container that a stop would destroy is refused', async (t, { redeploy }) => {
  await engine.run('fleeting', { HostConfig: { AutoRemove: true } });
  await t.rejects(redeploy(declare('fleeting')), { kind: 'permanent', message: /--rm/ });
  t.strictSame(await family(engine, 'fleeting'), { fleeting: 'running' });
});

test('if the new container cannot start, the old one is put back', async (t, { redeploy, state }) => {
  const old = await engine.run('broken', { HostConfig: ALWAYS });
  const message = /^cannot start the new broken: .*; the old container is back$/;
  await t.rejects(redeploy(declare('broken', { command: ['/absent'] })), { kind: 'permanent', message });
  t.strictSame(await family(engine, 'broken'), { broken: 'running' });
  t.hasStrict(await engine.inspect('broken'), { Id: old.id, HostConfig: ALWAYS });
  t.strictSame(swapsIn(state), []);
});

test('a cancel does not leave the name empty', async (t, { redeployer, proxy }) => {
  await engine.run('late');
  const cancel = new AbortController();
  proxy.intercept = ({ line }) => void (/\/stop/.test(line) && cancel.abort());
  await redeployer.redeploy(declare('late'), null, cancel.signal);
  t.strictSame(await family(engine, 'late'), { late: 'running', 'late-remedyd-old': 'exited' });
});

test("a person's changes during the trial are respected", async (t, { redeployer, redeploy, state }) => {
  const target = declare('hand');
  await engine.run('hand');
  for (const verb of ['rollback', 'commit']) {
    await redeploy(target);
    await engine.remove('hand');
    const own = await engine.run('hand');
    await redeployer[verb](target);
    t.strictSame(await family(engine, 'hand'), { hand: 'running' });
    t.equal((await engine.inspect('hand')).Id, own.id, `${verb} leaves their container alone`);
  }
  await redeploy(target);
  await engine.remove('hand-remedyd-old');
  await redeployer.rollback(target);
  t.strictSame(await family(engine, 'hand'), { hand: 'running' }, 'with nothing to go back to, the new one stays');

  for (const [verb, hand] of Object.entries({ rollback: 'running', commit: 'exited' })) {
    await redeploy(target);
    await engine.remove('hand');
    await redeployer[verb](target);
    t.strictSame(await family(engine, 'hand'), { hand }, `${verb} never removes the last container`);
  }
  t.strictSame(swapsIn(state), []);
});

test('a damaged record does not block the next redeploy', async (t, { redeployer, redeploy, state }) => {
  const target = declare('torn');
  await engine.run('torn');
  await redeploy(target);
  const { Id } = await engine.inspect('torn');
  writeFileSync(join(state, 'containers/torn.swap.json'), '{"target":');
  await redeploy(target);
  await redeployer.rollback(target);
  t.strictSame(await family(engine, 'torn'), { torn: 'running' });
  t.equal((await engine.inspect('torn')).Id, Id);
});

test('a container follows the owner of its network', async (t, { redeployer, redeploy, state }) => {
  await engine.run('owner');
  const options = { Env: ['AS=it is'], Volumes: { '/data': {} }, HostConfig: { NetworkMode: 'container:owner' } };
  await engine.run('guest', options);
  await engine.exec('guest', 'echo kept >/data/mark');
  const [owner, guest] = [declare('owner'), declare('guest')];
  const follows = async (when) => {
    await redeployer.rejoin(guest);
    const namespace = (name) => engine.exec(name, 'readlink /proc/self/ns/net');
    t.equal(await namespace('guest'), await namespace('owner'), when);
    t.equal(await engine.exec('guest', 'echo $AS $(cat /data/mark)'), 'it is kept');
    t.strictSame(await family(engine, 'guest'), { guest: 'running' });
  };
  await redeploy(owner);
  await follows('while the old owner is kept');
  await redeployer.rollback(owner);
  await follows('after a rollback');
  await redeploy(owner);
  await redeployer.commit(owner);
  await follows('after the old owner is gone');
  await engine.remove('owner');
  await t.rejects(redeployer.rejoin(guest), { kind: 'permanent', message: /owner, which is not running/ });
  await engine.run('owner');
  await follows('after somebody else recreated it');
  t.strictSame(swapsIn(state), []);

  await t.rejects(redeployer.rejoin(owner), { kind: 'permanent', message: /shares no other/ });
  await engine.remove('owner');
  rmSync(join(state, 'containers'), { recursive: true });
  await t.rejects(redeployer.rejoin(guest), { kind: 'permanent', message: /name is not known/ });
});
