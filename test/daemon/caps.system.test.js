import t from 'tap';
import { createSite } from '../rigs/daemon.js';
import {
  allPages,
  calm,
  command,
  fileProbe,
  kill,
  killAndRecover,
  LATE_TRIALS,
  left,
  outcomes,
  probeRounds,
  restartDaemon,
  running,
  shell,
} from './children.js';

t.jobs = 3;

const reload = (site) => site.api('POST', '/reload');

t.test(
  'a target that was healthy and then dies a while after every start gets three restarts and one page',
  async (t) => {
    const site = await createSite(t);
    const api = shell('api', 'until test -e ill; do sleep 0.05; done; sleep 1; exit 1');
    site.configure({ defaults: LATE_TRIALS, targets: { api, clock: { probe: fileProbe('clock') } } });
    await site.start();
    await running(site, 'api');
    site.write('ill');

    const incident = await site.incident({ state: 'escalated', reason: 'cap-reached' });
    await probeRounds(site, 'clock', 5);
    t.equal(incident.attempts.length, 3);
    t.equal(site.starts('api').length, 4);
    t.equal((await allPages(site)).length, 1);
    t.ok(site.hook.pages()[0].reasons.includes('cap-reached'));
  },
);

t.test('after two attempts, a kill -9, a reload and a clean restart of the daemon, one attempt remains', async (t) => {
  const site = await createSite(t);
  site.configure({ defaults: LATE_TRIALS, targets: { api: shell('api') } });
  await site.start();
  await killAndRecover(site, 'api');
  await killAndRecover(site, 'api');

  await restartDaemon(site);
  await reload(site);
  await restartDaemon(site, 'SIGTERM');
  t.equal(await left(site, 'api', 'exit'), 1);
  await killAndRecover(site, 'api');
  await kill(site, 'api');
  await site.hook.page('cap-reached');
  const { length } = site.starts('api');

  await restartDaemon(site);
  t.equal((await site.incident({ reason: 'cap-reached' })).attempts.length, 3);
  t.equal((await site.get('/targets/api')).state, 'down');
  t.equal(site.starts('api').length, length, 'a new daemon leaves it under its cap');
});

t.test(
  'after an outage that spent the cap the target returns by itself, and a later crash is restarted at once',
  async (t) => {
    const site = await createSite(t);
    site.write('api.crash');
    const defaults = { caps: { max: 1, window: '3s', retry: '3s' }, backoff: '0s' };
    site.configure({ defaults, targets: { api: { ...shell('api'), probe: fileProbe('api') } } });
    site.write('api.sick');
    await site.start();
    const page = await site.hook.page('cap-reached');
    site.remove('api.crash');
    site.remove('api.sick');

    t.match(await site.hook.resolution(), { resolves: [page.id] });
    const before = await site.incident({ state: 'watching' });
    t.ok(before.timeline.some(({ reason }) => ['trial', 'known-change'].includes(reason)));

    await site.target('api', ({ budgets }) => budgets.exit.left === 1);
    await killAndRecover(site, 'api');
    const { timeline } = await site.incident();
    const states = timeline
      .slice(timeline.findLastIndex(({ reason }) => reason === 'did-not-hold'))
      .map(({ state }) => state);
    t.same(states, ['observing', 'acting', 'verifying', 'watching']);
    t.equal((await allPages(site)).length, 1);
  },
);

t.test('caps.retry: false leaves a capped target to a person', async (t) => {
  const site = await createSite(t);
  site.write('api.crash');
  const defaults = { caps: { max: 1, window: '2s', retry: false }, verify: { settle: '30s' } };
  site.configure({ defaults, targets: { api: shell('api'), clock: { probe: fileProbe('clock') } } });
  await site.start();
  await site.hook.page('cap-reached');
  site.remove('api.crash');

  await site.target('api', ({ budgets }) => budgets.exit.left === 1);
  await probeRounds(site, 'clock', 5);
  t.equal((await site.get('/targets/api')).state, 'down');
  const { length } = site.starts('api');
  await command(site, 'reset', 'api');
  await running(site, 'api');
  t.equal(site.starts('api').length, length + 1);
});

t.test('false reports that spend the restart budget do not keep a dead child down', async (t) => {
  const site = await createSite(t);
  site.configure({ defaults: { caps: { max: 2 } }, targets: { api: { ...shell('api'), probe: fileProbe('api') } } });
  await site.start();
  for (let report = 0; report < 2; report++) {
    const pid = await running(site, 'api');
    await site.diagnose({ target: 'api', class: 'crash' });
    await running(site, 'api', pid);
    await calm(site, 'api');
  }
  await site.diagnose({ target: 'api', class: 'crash' });
  await site.hook.page('cap-reached');
  t.equal(site.starts('api').length, 3);

  await running(site, 'api', await kill(site, 'api'));
  t.same([await left(site, 'api', 'restart'), await left(site, 'api', 'exit')], [0, 1]);
});

t.test('each generation earns a restart budget once', async (t) => {
  const site = await createSite(t);
  const declare = (revision) => site.configure({ targets: { api: { ...shell('api'), revision } } });
  const moveTo = async (revision) => {
    const pid = await running(site, 'api');
    declare(revision);
    await reload(site);
    await running(site, 'api', pid);
    await calm(site, 'api');
    return left(site, 'api', 'exit');
  };
  declare('a');
  await site.start();
  await killAndRecover(site, 'api');
  t.equal(await moveTo('b'), 3);
  await killAndRecover(site, 'api');
  t.equal(await moveTo('a'), 2);
  await restartDaemon(site);
  t.equal(await moveTo('b'), 2);
});

t.test("an operator's restarts spend no budget, and are recorded with the actor", async (t) => {
  const site = await createSite(t);
  site.configure({ defaults: { caps: { max: 1 } }, targets: { api: shell('api') } });
  await site.start();
  for (let time = 0; time < 3; time++) {
    const pid = await running(site, 'api');
    await command(site, 'restart', 'api');
    await running(site, 'api', pid);
    await calm(site, 'api');
  }
  t.same([await left(site, 'api', 'restart'), await left(site, 'api', 'exit')], [1, 1]);
  const actors = (await site.incidents()).flatMap(({ attempts }) => attempts.map(({ actor }) => actor));
  t.equal(actors.filter((actor) => actor !== 'remedyd').length, 3);
  t.same(await allPages(site), []);
});

t.test('diagnoses about the old instance that keep arriving during a slow start cause one restart', async (t) => {
  const site = await createSite(t);
  site.configure({ targets: { api: { ...shell('api'), probe: fileProbe('api', { startup: '5m' }) } } });
  await site.start();
  const first = await running(site, 'api');
  const observedAt = new Date().toISOString();
  const report = (more) => site.diagnose({ target: 'api', class: 'crash', source: 'monitor', ...more });

  site.write('api.sick');
  await report({ observedAt });
  await site.incident({ state: 'verifying' });
  for (let time = 0; time < 4; time++) {
    await report({ observedAt });
    await probeRounds(site, 'api', 2);
  }
  site.remove('api.sick');
  await site.incident({ state: 'watching' });
  await report({ observedAt });
  await probeRounds(site, 'api', 3);

  t.same((await site.incidents()).map(outcomes), [['restart healthy']]);
  t.same(site.starts('api'), [first, await running(site, 'api')]);
});
