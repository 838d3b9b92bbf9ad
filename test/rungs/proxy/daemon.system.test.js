import t from 'tap';
import { killUnderLoad, proxied, steadyLoad } from './load.js';
import { ask } from './rig.js';
import { createSite } from '../../rigs/daemon.js';
import { alive, signal } from '../../rigs/processes.js';
import { until } from '../../rigs/until.js';

t.jobs = 3;

async function start(t, { proxy, ...more } = {}) {
  const site = await createSite(t);
  const { port, target } = await proxied(site, 'api', proxy);
  site.configure({ defaults: { caps: { max: 20 } }, targets: { api: { ...target, ...more } } });
  await site.start();
  const status = async (path) => (await ask(port, path)).status;
  await site.until(async () => (await status('/')) === 200);
  return { site, port, status };
}

t.test('kills of the target under GET load fail no request', async (t) => {
  const { site, port } = await start(t);
  const load = steadyLoad(t, port, 4);
  for (let kills = 0; kills < 3; kills++) await killUnderLoad(site, 'api', load);
  await load.stop();
  t.same(load.failures, []);
  t.equal(site.starts('api').length, 4);
});

t.test('traffic flows while the daemon is dead, and a POST waits for the next one to restart the target', async (t) => {
  const { site, port, status } = await start(t);
  const { pid } = await site.target('api.proxy');
  await site.stop('SIGKILL');
  t.equal(await status('/'), 200);

  const [first] = site.starts('api');
  signal(first, 'SIGKILL');
  await until(() => !alive(first));
  const answer = ask(port, '/pay', { method: 'POST', body: 'order' });
  await site.start();
  t.match(await answer, { status: 200, body: String(site.starts('api')[1]) });
  t.equal((await site.target('api.proxy')).pid, pid, 'the proxy is adopted');

  signal(pid, 'SIGKILL');
  await site.target('api.proxy', (proxy) => proxy.state === 'running' && proxy.pid !== pid);
  t.ok(await site.until(async () => (await status('/')) === 200), 'and restarted like any child');
});

t.test('contention sheds the declared routes, and the shed ends with the daemon dead', async (t) => {
  const { site, status } = await start(t, { proxy: { shed: ['/reports/*'] }, shed: { for: '6s' } });
  await site.diagnose({ target: 'api', class: 'contention' });
  await site.until(async () => (await status('/reports/daily')) === 503);
  t.equal(await status('/orders'), 200);
  const { attempts } = await site.incident({ class: 'contention', state: 'watching' });
  t.match(attempts, [{ action: 'shed', actuator: 'proxy' }]);
  await site.stop('SIGKILL');
  await site.until(async () => (await status('/reports/daily')) === 200);
  t.equal(site.starts('api').length, 1);
});

t.test('a proxy that hangs is replaced', async (t) => {
  const { site, status } = await start(t);
  const { pid } = await site.target('api.proxy');
  signal(pid, 'SIGSTOP');
  await site.target('api.proxy', (proxy) => proxy.state === 'running' && proxy.pid !== pid);
  t.equal(await status('/'), 200);
});
