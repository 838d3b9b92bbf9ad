import { appendFileSync, renameSync } from 'node:fs';
import t from 'tap';
import { createSite } from '../../rigs/daemon.js';
import { allPages, fileProbe, outcomes, probeRounds, running, shell } from '../../daemon/children.js';

t.jobs = 4;

const DECLARED = 'colour=declared-blue';
const files = [{ path: 'live.conf', from: 'declared.conf' }];
const drift = { enabled: true, every: '100ms' };

async function start(t, api = {}) {
  const site = await createSite(t);
  const own = api.exec ? {} : shell('api', 'grep -q exit live.conf && exit 1; exec sleep 600');
  site.configure({ targets: { api: { ...own, probe: fileProbe('api'), files, drift, ...api } } });
  for (const name of ['live.conf', 'declared.conf']) site.write(name, DECLARED);
  await site.start();
  if (!api.exec) await running(site, 'api');
  return site;
}

function replace(site, name, content) {
  site.write('next', content);
  renameSync(site.path('next'), site.path(name));
}

const mended = (site, count) =>
  site.incident(({ state, attempts }) => state === 'watching' && attempts.length === count);

t.test('a changed and a deleted file are redeployed, by name and with no values', async (t) => {
  const site = await start(t);
  site.write('live.conf', 'colour=edited-red');
  await mended(site, 1);
  t.equal(site.read('live.conf'), DECLARED);
  site.remove('live.conf');
  const incident = await mended(site, 2);
  t.equal(site.read('live.conf'), DECLARED);
  t.same([incident.class, ...outcomes(incident)], ['config-drift', 'redeploy healthy', 'redeploy healthy']);
  t.match(JSON.stringify(incident.evidence), /live\.conf/);
  t.notMatch(JSON.stringify([incident, site.logs]), /declared-blue|edited-red/);
});

t.test('a live file that is half-written at one look causes nothing', async (t) => {
  const site = await start(t, { drift: { enabled: true, every: '2s' } });
  // It is wrong nearly all the time, so some look finds it so, but never twice in the same state.
  for (let round = 0; round < 25; round++) {
    site.write('live.conf', DECLARED.slice(0, round % 10));
    await probeRounds(site, 'api', 1);
  }
  site.write('live.conf', DECLARED);
  await probeRounds(site, 'api', 20);
  t.same([await site.incidents(), site.starts('api').length], [[], 1]);
});

t.test('a declaration is deployed only once it is whole, however long the writing takes', async (t) => {
  const site = await start(t, { drift: { enabled: true, every: '700ms' } });
  const writer = setInterval(() => appendFileSync(site.path('declared.conf'), '.'), 10);
  await probeRounds(site, 'api', 50).finally(() => clearInterval(writer));
  t.same(await site.incidents(), []);
  await mended(site, 1);
  t.equal(site.read('live.conf'), site.read('declared.conf'));
});

t.test('a writer that keeps changing it back meets the cap and pages', async (t) => {
  const site = await start(t, {
    ...shell('api', 'test -e stubborn && echo mine > live.conf; exec sleep 600'),
    verify: { settle: '500ms', timeout: '500ms' },
    probe: fileProbe('api', { startup: '0s' }),
  });
  site.write('stubborn');
  site.write('live.conf', 'mine');
  const incident = await site.incident({ state: 'escalated' });
  await site.hook.page();
  t.match(incident.reason, /cap/);
  t.same([incident.attempts.length, (await site.incidents()).length], [3, 1]);
});

t.test('drift that is mended by hand is cleared, and its page resolved', async (t) => {
  const site = await start(t, { routes: { 'config-drift': ['page'] } });
  site.write('live.conf', 'edited');
  const page = await site.hook.page();
  site.write('live.conf', DECLARED);
  t.match(await site.hook.resolution(), { resolves: [page.id] });
  t.equal(site.starts('api').length, 1);
});

t.test('after a rollback the pin is no drift, and a new declaration is deployed', async (t) => {
  const probe = {
    exec: 'echo >> api.probes; ! grep -q exit live.conf',
    every: '100ms',
    timeout: '20s',
    failures: 1000,
  };
  const site = await start(t, { probe });
  replace(site, 'declared.conf', 'exit');
  const page = await site.hook.page('rolled-back');
  const pid = await running(site, 'api');
  await probeRounds(site, 'api', 15);
  t.match(await site.get('/targets/api'), { pid, pinned: true });
  t.same([site.read('live.conf'), (await allPages(site)).length], [DECLARED, 1]);

  t.same(site.hook.resolutions(), [], 'the page stands while the declaration is bad');

  replace(site, 'declared.conf', 'better');
  t.match(await site.hook.resolution(), { resolves: [page.id] });
  await site.until(() => site.read('live.conf') === 'better');
});

t.test('the files of an exec target are put back by its own command', async (t) => {
  const site = await start(t, { exec: { redeploy: ['cp', 'declared.conf', 'live.conf'] } });
  site.write('live.conf', 'edited');
  t.match((await mended(site, 1)).attempts, [{ action: 'redeploy', actuator: 'exec', outcome: 'healthy' }]);
  t.equal(site.read('live.conf'), DECLARED);
});
