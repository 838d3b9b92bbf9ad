import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import t from 'tap';
import { createProxyActuator } from '../../../dist/rungs/proxy/actuator.js';
import { proxyFiles } from '../../../dist/payload/files.js';
import { routeMatcher } from '../../../dist/payload/route-match.js';
import { conformance, requestFor } from '../conformance.js';
import { startProxy } from './rig.js';

t.jobs = 3;
const never = new AbortController().signal;

async function start(t) {
  const rig = await startProxy(t, (_, response) => response.end(), { shed: ['/reports/*'] });
  const isShed = async () => (await rig.ask('/reports/daily')).status === 503;
  return { rig, isShed, actuator: createProxyActuator(rig), files: proxyFiles(rig.stateDir, 'api') };
}

t.test('conformance', async (t) => {
  const { rig, isShed, actuator, files } = await start(t);
  function hang(t) {
    rig.run.child.kill('SIGSTOP');
    t.teardown(() => rig.run.child.kill('SIGCONT'));
    return { action: 'shed', begun: () => existsSync(files.lease) };
  }
  const instance = () => rig.run.child.pid;
  await conformance(t, {
    actuator,
    target: rig.target,
    capabilities: ['shed'],
    observes: false,
    instance,
    isShed,
    hang,
  });
});

t.test('with no proxy to take it, a shed fails and leaves nothing for the next proxy', async (t) => {
  const { rig, actuator, files } = await start(t);
  await rig.stop('SIGKILL');
  await t.rejects(actuator.act(requestFor(rig.target, 'shed'), never), {
    kind: 'permanent',
    message: 'api.proxy did not take the shed within 5s',
  });
  t.notOk(existsSync(files.lease));
});

t.test('a shed outlives the proxy, but not the boot', async (t) => {
  const { rig, isShed, actuator, files } = await start(t);
  await actuator.act(requestFor(rig.target, 'shed'), never);
  const { status, headers } = await rig.ask('/reports/daily');
  t.equal(status, 503);
  t.ok(headers['retry-after'] > 500 && headers['retry-after'] <= 600, 'Retry-After is what is left of it');
  t.equal((await rig.ask('/orders')).status, 200);
  t.same(await rig.outcomes(), { 'GET /orders 200': 1 }, 'what is shed is not reported');
  await rig.start();
  t.ok(await isShed());

  const lease = JSON.parse(readFileSync(files.lease, 'utf8'));
  writeFileSync(files.lease, JSON.stringify({ ...lease, bootId: 'another' }));
  await rig.says(/the shed has ended/);
  t.notOk(await isShed());
  writeFileSync(files.lease, '{"id":');
  await rig.stop();
  await rig.start();
  t.notOk(await isShed(), 'a damaged lease is none');
});

t.test('routes', async (t) => {
  const matches = routeMatcher(['/reports/*', 'POST /export', 'GET /users/:id/feed', '/*.csv', '/café']);
  const asks = (line) => matches(...line.split(' '));
  const shed = [
    ...['GET /reports', 'GET /reports/', 'PUT /reports/a/b?c', 'GET //reports//a', 'GET /a/../reports/./b'],
    ...['GET /%72eports/a', 'GET /../reports/%zz', 'POST /export/?all', 'GET /users/7/feed', 'HEAD /users/7/feed'],
    ...['GET /a/b.c.csv', 'GET /caf%C3%A9'],
  ];
  const passed = [
    ...['GET /', 'GET /reportsx', 'GET /Reports/a', 'GET /reports/../orders', 'GET /export', 'POST /export/x'],
    ...['GET /users//feed', 'GET /users/7/8/feed', 'GET /a?b.csv', 'GET /acsv'],
  ];
  t.same(shed.filter(asks), shed);
  t.same(passed.filter(asks), []);
  t.ok(routeMatcher(['/'])('GET', '/?a') && !routeMatcher(['/'])('GET', '/a'));
  t.notOk(routeMatcher(['/*a*a*a*a*a*a*b'])('GET', `/${'a'.repeat(60_000)}`), 'a match that would backtrack ends');
});
