// What must be left running, with nothing turned off. The tests mostly wait, so all run at once.
import t from 'tap';
import { startNats } from '../rigs/nats.js';
import { configureNginx } from '../rigs/nginx.js';
import { freePort } from '../rigs/processes.js';
import { allPages, killAndRecover, left, outcomes, running, shell } from './children.js';
import { defaultSite, listenOn, pageFor, reasonsOf, serving, statusAt } from './defaults.js';
import { ago, joinAsOrchestrator } from './orchestrator.js';

t.jobs = 12;

/** Longer than three failed probes, a restart and its failed verification, after which more time changes nothing. */
const OUTAGE_MS = 75_000;

/** Takes the database from a service that then answers 503, and checks that it serves as soon as that is back. */
async function throughOutage(t, { env, declared = false }) {
  const site = await defaultSite(t);
  const port = await freePort();
  const api = await site.service('api', { env: { DATABASE_PORT: port, ...env } });
  const db = { probe: { tcp: `127.0.0.1:${port}` } };
  const stopDatabase = await listenOn(t, port);
  site.configure({ targets: declared ? { api: { ...api, dependsOn: ['db'] }, db } : { api } });
  await site.start();
  await site.target('api', { probe: 'passing' });

  await stopDatabase();
  const endsAt = performance.now() + OUTAGE_MS;
  await site.until(() => site.hook.pages().length > 0 && performance.now() > endsAt);
  t.equal(await statusAt(api.probe.http), 503);
  t.has(await site.get('/targets/api'), { state: 'unhealthy', downSince: null }, 'what answers is not down');

  await listenOn(t, port);
  t.equal(await statusAt(api.probe.http), 200, 'the first request after the outage is served');
  await site.target('api', ({ probe, incidents }) => {
    return probe === 'passing' && incidents.every(({ state }) => state === 'watching');
  });
  const pages = await allPages(site);
  t.match(await site.hook.resolution(), { resolves: [pages[0].id] });
  return { port, pages, restarts: site.starts('api').length - 1 };
}

t.test('a service that logs its refused connections is not restarted, and the page names the cure', async (t) => {
  const { port, pages, restarts } = await throughOutage(t, {});
  t.equal(restarts, 0);
  t.same(reasonsOf(pages), ['cause-outside']);
  t.match(pages[0].summary, `127.0.0.1:${port} refuses its connections: bring that back`);
});

t.test('a service that answers 503 and does not say why is restarted once', async (t) => {
  const { pages, restarts } = await throughOutage(t, { env: { QUIET: 1 } });
  t.equal(restarts, 1);
  t.same(reasonsOf(pages), ['same-symptom']);
});

t.test('a service whose declared dependency is away is not restarted, and only the dependency pages', async (t) => {
  const { pages, restarts } = await throughOutage(t, { env: { QUIET: 1 }, declared: true });
  t.equal(restarts, 0);
  t.match(pages, { length: 1, 0: { incident: { target: 'db' } } });
});

t.test('a worker that exits with code 0 by design is started again each time, free of charge', async (t) => {
  const site = await defaultSite(t);
  // Any run of over 10 s is the same to the daemon, so the worker does not take minutes.
  site.configure({ targets: { worker: shell('worker', 'sleep 12') } });
  await site.start();
  await site.until(() => site.starts('worker').length >= 6);
  t.same(await site.incidents(), []);
  t.same(await allPages(site), []);
  t.equal(await left(site, 'worker', 'exit'), 3);
});

t.test('a service that needs 50 s to start is given them', async (t) => {
  const site = await defaultSite(t);
  const api = await site.service('api', { env: { START_DELAY_MS: 50_000 } });
  site.configure({ targets: { api } });
  await site.start();
  await site.target('api', { probe: 'passing' });
  t.equal(site.starts('api').length, 1);
  t.same(await site.incidents(), []);
  t.same(await allPages(site), []);
});

t.test('a service that is killed for starting too slowly has probe.startup named in its page', async (t) => {
  const site = await defaultSite(t);
  // A first start is allowed five minutes, so the test sets an allowance, and a cap that one restart spends.
  const api = await site.service('api', { env: { START_DELAY_MS: 600_000 }, probe: { startup: '5s' } });
  site.configure({ targets: { api: { ...api, caps: { max: 1 } } } });
  await site.start();
  const page = await pageFor(site, 'cap-reached');
  t.match(page.summary, 'did not answer within 5s of its start: if it needs longer, set probe.startup');
});

t.test("nginx is not restarted for passing on its upstream's errors", async (t) => {
  const site = await defaultSite(t);
  const api = await site.service('api');
  const nginx = await configureNginx(
    t,
    site,
    `location / { proxy_pass ${api.probe.http}; } location = /ping { access_log off; return 200; }`,
  );
  if (!nginx) return;
  const front = { process: { command: nginx.command }, probe: { http: `${nginx.url}/ping` }, accessLog: 'access.log' };
  site.configure({ targets: { front, api: { process: api.process } } });
  await site.start();
  const { pid } = await site.target('front', { probe: 'passing' });
  await serving(site, api);

  const seen = new Set();
  const underTraffic = (condition) =>
    site.until(async () => {
      for (const path of ['/orders/1', '/users/2', '/cart']) seen.add(await statusAt(nginx.url + path));
      return condition();
    });
  const crash = async () => (await site.incidents()).find((each) => each.target === 'front' && each.class === 'crash');
  site.write('api.sick');
  const page = await underTraffic(() => site.hook.pages()[0]);
  t.match(page, { reason: 'cause-outside', summary: 'it passes on the errors of its upstream' });
  site.remove('api.sick');
  await underTraffic(async () => (await crash()).state === 'watching');

  t.same((await crash()).attempts, []);
  t.equal((await site.get('/targets/front')).pid, pid);
  t.same([...seen].sort(), [200, 500], 'every request was answered');
  t.same(await allPages(site), [page]);
});

t.test('a diagnosis that is four minutes old is put to its witness first', async (t) => {
  const nats = await startNats(t);
  if (!nats) return;
  const site = await defaultSite(t);
  const peer = await joinAsOrchestrator(nats);
  const asked = await peer.witness(({ target, phase }) =>
    target === 'ill' && phase === 'confirm' ? 'unhealthy' : 'healthy',
  );
  site.configure({ nats: { url: nats.url }, targets: { well: shell('well'), ill: shell('ill') } });
  await site.start();
  const [pid] = await Promise.all([running(site, 'well'), running(site, 'ill')]);

  await peer.diagnose({ target: 'well', class: 'crash', observedAt: ago(4) });
  t.has(await site.incident({ target: 'well', state: 'resolved' }), { reason: 'stale' });
  t.match(asked, [{ target: 'well', phase: 'confirm' }]);
  t.same(site.starts('well'), [pid]);

  await peer.diagnose({ target: 'ill', class: 'crash', observedAt: ago(4) });
  t.same(outcomes(await site.incident({ target: 'ill', state: 'watching' })), ['restart healthy']);
  t.same(await allPages(site), []);
});

t.test('status counts the restarts that are used', async (t) => {
  const site = await defaultSite(t);
  site.configure({ targets: { api: shell('api') } });
  await site.start();
  await killAndRecover(site, 'api');
  await killAndRecover(site, 'api');
  t.match((await site.cli('status')).stdout, /api +running .* 2 of 3 restarts used/);
});
