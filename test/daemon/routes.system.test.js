import { readdirSync, statSync } from 'node:fs';
import t from 'tap';
import { connect } from '../../dist/client/index.js';
import { createSite } from '../rigs/daemon.js';
import { startNats } from '../rigs/nats.js';
import { alive, frozen } from '../rigs/processes.js';
import { conforms, delivered, handled, idle, onNats, outcomes, started } from './orchestrator.js';

t.jobs = 3;

t.test('a crash diagnosed on NATS is restarted, and believed mended when its source says so', async (t) => {
  const nats = await startNats(t);
  if (!nats) return;
  const site = await createSite(t);
  site.configure({ nats: { url: nats.url }, targets: { api: await site.service('api') } });
  await site.start();
  const before = await site.target('api');

  const orchestrator = await connect({ url: nats.url, source: 'orchestrator' });
  t.teardown(() => orchestrator.close());
  const asked = [];
  orchestrator.onReobserve((request) => (asked.push(request), 'healthy'));
  await orchestrator.diagnose({ id: 'd-41', target: 'api', class: 'crash' });

  const incident = await site.incident({ state: 'watching' });
  t.match(incident.attempts, [{ action: 'restart', actuator: 'process', outcome: 'healthy' }]);
  t.match(asked[0], { phase: 'verify', diagnosisId: 'd-41', incident: incident.id, target: 'api', class: 'crash' });
  t.notOk(alive(before.pid));
  t.equal(site.starts('api').length, 2);
  t.same(site.hook.messages, []);
});

t.test(
  'contention pauses lower-priority work for the length of a lease, and restarts nothing',
  onNats(
    async (site) => ({
      targets: {
        api: idle('api', { shed: { pause: ['batch'], for: '4s' } }),
        batch: await site.service('batch', { probe: { timeout: '1s', failures: 2 } }),
      },
    }),
    async (t, { site, peer }) => {
      const [batch] = site.starts('batch');
      await peer.witness(() => (frozen(batch) ? 'healthy' : 'unhealthy'));
      await peer.diagnose({ target: 'api', class: 'contention' });
      t.match(await site.target('batch', { state: 'shed' }), { pid: batch, shedUntil: String });
      const incident = await site.incident({ state: 'watching' });
      t.same(outcomes(incident), ['shed healthy']);

      await site.target('batch', { state: 'running', shedUntil: null });
      await site.until(() => !frozen(batch));
      t.same(site.starts('batch'), [batch]);
      t.same(site.starts('api'), [(await site.target('api')).pid], 'the starved target keeps its pid');
      t.equal((await site.incidents()).length, 1, 'a paused target that cannot answer its probe is not ill');
      t.same(await delivered(site), []);
    },
  ),
);

t.test(
  'contention stops lower-priority work, which comes back free of charge',
  onNats(
    async (site) => ({
      targets: {
        api: idle('api', { shed: { stop: ['batch'], for: '3s' } }),
        batch: await site.service('batch'),
      },
    }),
    async (t, { site, peer }) => {
      const before = await site.target('batch');
      await peer.witness(() => (alive(before.pid) ? 'unhealthy' : 'healthy'));
      await peer.diagnose({ target: 'api', class: 'contention' });
      await site.target('batch', { state: 'shed' });
      t.same(outcomes(await site.incident({ state: 'watching' })), ['shed healthy']);

      const after = await site.target('batch', ({ state, pid }) => state === 'running' && pid !== before.pid);
      t.same(site.starts('batch'), [before.pid, after.pid]);
      t.same(after.budgets, before.budgets);
      t.same(site.starts('api'), [(await site.target('api')).pid]);
      t.equal((await site.incidents()).length, 1, 'its exit is no incident');
      t.same(await delivered(site), []);
    },
  ),
);

const withFiles = (site, more) => {
  site.write('declared/app.json', 'as declared');
  site.write('live/app.json', 'as declared');
  return { targets: { api: idle('api', { files: [{ path: 'live/app.json', from: 'declared/app.json' }], ...more }) } };
};

t.test(
  'drift is redeployed: the declared file is back, and what it replaced is kept',
  onNats(withFiles, async (t, { site, peer }) => {
    site.write('live/app.json', 'edited in place');
    await peer.diagnose({ target: 'api', class: 'config-drift' });
    const incident = await site.incident({ state: 'watching' });
    t.same(outcomes(incident), ['redeploy healthy'], 'with no responder, the comparison is the witness');
    t.equal(site.read('live/app.json'), 'as declared');
    t.same((await started(site, 'api', 2)).map(alive), [false, true]);

    await site.stop();
    const files = readdirSync(site.dir, { recursive: true }).filter((name) => statSync(site.path(name)).isFile());
    t.ok(
      files.some((name) => site.read(name) === 'edited in place'),
      'the edit is not lost',
    );
  }),
);

t.test(
  'a route of two actions climbs to the second when the first does not help',
  onNats(
    (site) => withFiles(site, { routes: { crash: ['restart', 'redeploy'] }, verify: { timeout: '1s' } }),
    async (t, { site, peer }) => {
      site.write('live/app.json', 'broken');
      await peer.witness(() => (site.read('live/app.json') === 'broken' ? 'unhealthy' : 'healthy'));
      await peer.diagnose({ target: 'api', class: 'crash' });
      t.same(outcomes(await site.incident({ state: 'watching' })), ['restart failed', 'redeploy healthy']);
      t.same(await delivered(site), []);
    },
  ),
);

t.test(
  'what no action can help pages, and nothing is touched',
  onNats(
    { targets: { api: idle('api', { shed: { pause: ['batch'] } }), batch: idle('batch'), site: {} } },
    async (t, { site, peer }) => {
      const cases = [
        ['api', 'external-load', 'external-load'],
        ['batch', 'contention', 'nothing-to-shed'],
        ['site', 'crash', 'no-rung'],
      ];
      for (const [target, cause, reason] of cases) {
        await peer.diagnose({ target, class: cause });
        const { incident } = await site.hook.page(reason);
        t.match(incident, { target, class: cause, state: 'escalated', reason });
        t.same(incident.attempts, []);
      }
      t.equal((await delivered(site)).length, cases.length);
      for (const name of ['api', 'batch']) {
        const { pid } = await site.target(name);
        t.same(site.starts(name), [pid]);
        t.notOk(frozen(pid));
      }
    },
  ),
);

t.test(
  'weak evidence is recorded with its reason, and leads to nothing',
  onNats({ targets: { a: idle('a'), b: idle('b'), c: idle('c'), sure: idle('sure') } }, async (t, { site, peer }) => {
    await peer.witness(({ target }) => (target === 'sure' ? 'healthy' : 'unhealthy'));
    await peer.diagnose({ target: 'a', class: 'ambiguous', summary: 'two signals disagree' });
    await peer.diagnose({ target: 'b', class: 'restart' });
    await peer.diagnose({ target: 'c', class: 'crash', confidence: 0.49 });
    await peer.diagnose({ target: 'sure', class: 'crash', confidence: 0.5 });
    await site.incident({ target: 'sure', state: 'watching' });

    for (const [target, reason] of Object.entries({ a: 'ambiguous', b: 'unknown-class', c: 'low-confidence' })) {
      const incident = await site.incident({ target });
      t.match(incident, { class: 'ambiguous', state: 'observing', reason });
      t.same(incident.attempts, []);
      t.same(site.starts(target), [(await site.target(target)).pid]);
    }
    t.match((await site.incident({ target: 'a' })).evidence, [{ summary: 'two signals disagree' }]);
    t.same(await delivered(site), []);
  }),
);

t.test(
  'case, underscores and spaces in a class do not matter',
  onNats({ targets: { site: {} } }, async (t, { site, peer }) => {
    const spellings = ['external-load', 'EXTERNAL_LOAD', 'External Load', ' externalLoad ', 'Config_Drift', 'CRASH'];
    for (const spelling of spellings) await peer.diagnose({ target: 'site', class: spelling });
    await handled(site, spellings.length);
    const counts = (await site.incidents()).map((incident) => [incident.class, incident.reports]);
    t.same(counts, [
      ['crash', 1],
      ['config-drift', 1],
      ['external-load', 4],
    ]);
  }),
);

t.test(
  'each state that an incident enters is published, in order and as the contract says',
  onNats({ name: 'edge', targets: { api: idle('api', { verify: { watch: '300ms' } }) } }, async (t, { site, peer }) => {
    await peer.witness(() => 'healthy');
    await peer.diagnose({ target: 'api', class: 'crash' }, 'remedyd.diagnosis.edge');
    await site.until(() => peer.events.some(({ state }) => state === 'resolved'));
    const states = ['observing', 'acting', 'verifying', 'watching', 'resolved'];
    t.same(
      peer.events.map(({ subject }) => subject),
      states.map((state) => `remedyd.event.edge.${state}`),
    );
    t.same(
      peer.events.map(({ incident }) => incident.state),
      states,
    );
    t.same(
      peer.events.map(({ reason }) => reason),
      ['diagnosed', 'routed', 'acted', 'healthy', 'held'],
    );
    conforms(t, 'event', peer.events);
    await site.until(async () => (await peer.streams.info('REMEDYD_EVENTS')).state.messages === states.length);
  }),
);
