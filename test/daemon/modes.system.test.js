import t from 'tap';
import { frozen, signal } from '../rigs/processes.js';
import { delivered, idle, onNats, outcomes, running, started } from './orchestrator.js';

t.jobs = 3;

const CRASH = { target: 'api', class: 'crash' };
const ASK = { mode: 'ask', targets: { api: idle('api', { verify: { timeout: '1s' } }) } };
const decide = (site, { id }, verb) => site.api('POST', `/incidents/${id}/${verb}`);
const NOTHING_TO_APPROVE = { status: 409, body: { reason: 'nothing-to-approve', error: String } };
const TOO_LATE = { status: 409, body: { reason: /^already-(approved|recovered)$/ } };

t.test('a dry run records each remedy, carries out none and pages nobody; an exit is still restarted', async (t) => {
  const site = await running(t, (site) => {
    site.write('declared', 'as declared');
    const api = idle('api', { files: [{ path: 'live', from: 'declared' }], shed: { pause: ['batch'] } });
    return { mode: 'dry-run', targets: { api, batch: idle('batch'), worker: idle('worker') } };
  });
  const before = await site.target('api');
  site.write('live', 'edited');
  const plans = { crash: 'restart', contention: 'shed', 'config-drift': 'redeploy', 'external-load': 'page' };
  for (const cause of Object.keys(plans)) await site.diagnose({ target: 'api', class: cause });
  signal(site.starts('worker')[0], 'SIGKILL');
  t.same(outcomes(await site.incident({ target: 'worker', state: 'watching' })), ['restart healthy']);

  for (const [cause, action] of Object.entries(plans)) {
    const incident = await site.incident({ target: 'api', class: cause });
    t.match(incident, { state: 'observing', reason: 'dry-run', plan: { action } });
    t.same(incident.attempts, []);
  }
  t.hasStrict(await site.target('api'), { pid: before.pid, budgets: before.budgets });
  t.equal(site.read('live'), 'edited');
  t.notOk(frozen(site.starts('batch')[0]));
  t.same(await delivered(site), []);
});

t.test(
  'ask pages and waits, through a restart; of two approvals the first runs once',
  onNats(ASK, async (t, { site, peer }) => {
    await peer.witness(({ phase }) => (phase === 'verify' ? 'healthy' : 'unhealthy'));
    await peer.diagnose(CRASH);
    const { incident, next } = await site.hook.page('needs-approval');
    t.match(incident, { state: 'awaiting-approval', plan: { action: 'restart', actuator: 'process' } });
    t.match(next, `approve ${incident.id}`);
    await delivered(site);
    await site.api('POST', '/shutdown?keep=true');
    await site.daemon.closed;
    await site.start();
    t.match(await site.incident(), { state: 'awaiting-approval' });
    t.equal(site.starts('api').length, 1);

    const answers = await Promise.all([decide(site, incident, 'approve'), decide(site, incident, 'approve')]);
    t.match(
      answers.sort((a, b) => a.status - b.status),
      [{ status: 200, body: { id: incident.id } }, TOO_LATE],
    );
    const done = await site.incident({ state: 'watching' });
    t.same(outcomes(done), ['restart healthy']);
    t.match(
      done.timeline.find(({ reason }) => reason === 'approved'),
      { actor: 'admin' },
    );
    t.match(await decide(site, incident, 'reject'), TOO_LATE);
    await site.hook.resolution();
    t.equal((await delivered(site)).length, 2);
    t.equal((await started(site, 'api', 2)).length, 2);
  }),
);

t.test(
  'an approved action is dropped if the symptom has gone meanwhile',
  onNats(ASK, async (t, { site, peer }) => {
    await peer.diagnose(CRASH);
    const incident = await site.incident({ state: 'awaiting-approval' });
    await peer.witness(() => 'healthy');
    await decide(site, incident, 'approve');
    t.match(await site.incident({ state: 'resolved' }), { reason: 'stale', attempts: { length: 0 } });
    t.match(await decide(site, incident, 'approve'), TOO_LATE);
    await site.hook.resolution();
    t.equal(site.starts('api').length, 1);
  }),
);

t.test(
  'an approved action goes ahead with no verdict, and the next attempt needs its own approval',
  onNats(ASK, async (t, { site, peer }) => {
    await peer.witness(({ actedAt }) => (actedAt === null ? 'unknown' : 'unhealthy'));
    await peer.diagnose(CRASH);
    await decide(site, await site.incident({ state: 'awaiting-approval' }), 'approve');
    const again = await site.incident(({ state, attempts }) => state === 'awaiting-approval' && attempts.length > 0);
    t.same(outcomes(again), ['restart failed']);
    await delivered(site);
    t.same(
      site.hook.pages().map(({ reason }) => reason),
      ['needs-approval', 'needs-approval'],
      'and a person is told',
    );
  }),
);

t.test('a rejected remedy is not carried out, nor asked for again by the next diagnosis', async (t) => {
  const site = await running(t, ASK);
  await site.diagnose(CRASH);
  const { incident } = await site.hook.page('needs-approval');
  t.match(await decide(site, incident, 'reject'), { status: 200, body: { id: incident.id, reason: 'rejected' } });
  t.match(await decide(site, incident, 'approve'), NOTHING_TO_APPROVE);
  await site.diagnose(CRASH);
  t.match(await site.incidents(), { length: 1, 0: { reason: 'rejected', attempts: { length: 0 } } });
  await delivered(site);
  t.equal(site.hook.pages().length, 1);
  t.equal(site.starts('api').length, 1);
});

t.test('a target has its own mode, and one that asks is restarted unasked when it exits', async (t) => {
  const site = await running(t, {
    mode: 'dry-run',
    targets: { tried: idle('tried'), asks: idle('asks', { mode: 'ask' }), acts: idle('acts', { mode: 'act' }) },
  });
  for (const target of ['tried', 'asks', 'acts']) await site.diagnose({ target, class: 'crash' });
  await started(site, 'acts', 2);
  t.match(await site.incident({ target: 'tried' }), { reason: 'dry-run' });
  t.match(await site.incident({ target: 'asks' }), { reason: 'needs-approval' });
  t.same([site.starts('tried').length, site.starts('asks').length], [1, 1]);

  signal(site.starts('asks')[0], 'SIGKILL');
  t.equal((await started(site, 'asks', 2)).length, 2);
});
