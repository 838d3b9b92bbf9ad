import t from 'tap';
import { family } from './redeploy-rig.js';
import { createSite } from '../../rigs/daemon.js';
import { IDLE, IMAGE, startDocker } from '../../rigs/docker.js';

const engine = await startDocker(t);
const test = (name, body) => engine && t.test(name, body);
t.jobs = 2;

const HEALTH = 'test "$MODE" != broken';
const run = (name, options) => engine.run(name, { Env: ['MODE=drifted'], StopSignal: 'SIGKILL', ...options });
const declared = (container, MODE) => ({
  docker: { container, declare: { image: IMAGE, command: ['sh', '-c', IDLE], env: { MODE } } },
});
const steps = ({ attempts }) => attempts.map(({ action, actuator, outcome }) => `${action} ${actuator} ${outcome}`);

async function start(t, targets) {
  const site = await createSite(t);
  const proxy = await engine.proxy(t);
  site.configure({ docker: { enabled: true, socket: proxy.socket, allow: ['restart', 'redeploy'] }, targets });
  await site.start();
  for (const name of Object.keys(targets)) await site.target(name);
  const alone = (name) => site.until(async () => Object.keys(await family(engine, name)).join() === name);
  return { site, proxy, alone };
}

test('drift is recreated, verified, and only then is the old container removed', async (t) => {
  const old = await run('drift');
  const probe = { exec: ['sh', '-c', 'test ! -e hold'], every: '100ms', failures: 1000, startup: '0s' };
  const { site, alone } = await start(t, { drift: { ...declared('drift', 'declared'), probe } });
  site.write('hold');
  await site.diagnose({ target: 'drift', class: 'config-drift' });
  await site.incident({ state: 'verifying' });
  t.strictSame(await family(engine, 'drift'), { drift: 'running', 'drift-remedyd-old': 'exited' });
  site.remove('hold');
  const incident = await site.incident({ state: 'watching' });
  await alone('drift');
  t.strictSame(steps(incident), ['redeploy docker healthy']);
  t.not((await engine.inspect('drift')).Id, old.id);
  t.equal(await engine.exec('drift', 'echo $MODE'), 'declared');
  t.equal((await site.incidents()).length, 1, "the old container's end is no crash");
});

test('a failed verification brings the old container back, pins and pages', async (t) => {
  const old = await run('bad', { health: HEALTH, Healthcheck: { Interval: 500e6, Timeout: 5e9 } });
  await engine.until('bad', ({ State }) => State.Health.Status === 'healthy');
  const { site, proxy, alone } = await start(t, { bad: { ...declared('bad', 'broken'), verify: { timeout: '3s' } } });
  await site.diagnose({ target: 'bad', class: 'config-drift' });
  const page = await site.hook.page('rolled-back');
  await alone('bad');
  await engine.until('bad', ({ Id, State }) => Id === old.id && State.Health.Status === 'healthy');
  t.equal(page.incident.class, 'config-drift');

  await site.diagnose({ target: 'bad', class: 'config-drift' });
  await site.stop();
  await site.start();
  await site.target('bad');
  t.equal(proxy.seen(/containers\/create/).length, 1, 'the same declaration is not deployed again');
  t.equal((await engine.inspect('bad')).Id, old.id);
});

for (const call of ['stop', 'start']) {
  test(`a kill -9 at the ${call} is finished by the next daemon, as one attempt`, async (t) => {
    const name = `killed-${call}`;
    await run(name);
    const { site, proxy, alone } = await start(t, { [name]: declared(name, 'declared') });
    proxy.silent = new RegExp(`/${call}`);
    await site.diagnose({ target: name, class: 'config-drift' });
    await site.until(() => proxy.seen(proxy.silent).length > 0);
    await site.stop('SIGKILL');
    proxy.silent = undefined;
    await site.start();
    const incident = await site.incident({ class: 'config-drift', state: 'watching' });
    await alone(name);
    t.strictSame(steps(incident), ['redeploy docker healthy']);
    t.equal(await engine.exec(name, 'echo $MODE'), 'declared');
    t.equal(proxy.seen(/containers\/create/).length, 1);
  });
}

test('a container that shares the network of a recreated one follows it, and both are verified', async (t) => {
  await run('owner');
  await run('guest', { HostConfig: { NetworkMode: 'container:owner' } });
  const targets = { owner: declared('owner', 'declared'), guest: { docker: { container: 'guest' } } };
  const { site, alone } = await start(t, targets);
  await site.diagnose({ target: 'owner', class: 'config-drift' });
  for (const target of ['owner', 'guest']) {
    await site.incident({ target, state: 'watching' });
    await alone(target);
  }
  const namespace = (name) => engine.exec(name, 'readlink /proc/self/ns/net');
  t.equal(await namespace('guest'), await namespace('owner'));
  t.equal(await engine.exec('guest', 'echo $MODE'), 'drifted', 'it is recreated as it was');
});

test('if that container is not a target, the redeploy is refused and a person is paged', async (t) => {
  const old = await run('host');
  await run('stranger', { HostConfig: { NetworkMode: 'container:host' } });
  const { site } = await start(t, { host: declared('host', 'declared') });
  await site.diagnose({ target: 'host', class: 'config-drift' });
  await site.hook.page();
  t.match(JSON.stringify(await site.incident({ state: 'escalated' })), /stranger would lose the network of host/);
  t.hasStrict(await engine.inspect('host'), { Id: old.id, State: { Running: true } });
});

test('the detector names the image, variables and limits that differ, and no value', async (t) => {
  await run('seen', { Env: ['MODE=drifted', 'DB_PASSWORD=live-hunter-two'] });
  const env = { MODE: 'drifted', DB_PASSWORD: 'declared-open-sesame' };
  const declare = { image: IMAGE, command: ['sh', '-c', IDLE], env };
  const drift = { enabled: true, every: '200ms' };
  await run('other');
  const other = { ...declare, image: 'remedyd-absent:1', env: { MODE: 'drifted' }, memory: '64MiB', cpus: 0.5 };
  const { site, alone } = await start(t, {
    seen: { docker: { container: 'seen', declare }, drift },
    other: { docker: { container: 'other', declare: other }, drift, routes: { 'config-drift': ['page'] } },
  });
  const mended = await site.incident({ target: 'seen', state: 'watching' });
  const paged = await site.incident({ target: 'other', state: 'escalated' });
  await site.hook.page();
  await alone('seen');
  t.strictSame(steps(mended), ['redeploy docker healthy']);
  t.equal(await engine.exec('seen', 'echo $DB_PASSWORD'), env.DB_PASSWORD);
  t.match(JSON.stringify(mended.evidence), /declaration: env DB_PASSWORD"/);
  t.match(JSON.stringify(paged.evidence), /declaration: image, cpus, memory"/);
  t.notMatch(JSON.stringify([mended, paged, site.logs, site.hook.messages]), /hunter-two|open-sesame/);
});
