import { createHash } from 'node:crypto';
import t from 'tap';
import { ago, conforms, delivered, handled, idle, onNats, outcomes, reasons, started } from './orchestrator.js';

t.jobs = 4;

const CRASH = { target: 'api', class: 'crash' };
const unprobed = (more) => ({ targets: { api: idle('api', more) } });
const impatient = (more) => unprobed({ verify: { timeout: '1s' }, ...more });
const probed = (more, probe) => async (site) => ({
  targets: { api: { ...(await site.service('api', { probe })), ...more } },
});

t.test(
  'healthy starts the watch, and a quiet watch resolves the incident',
  onNats(unprobed({ verify: { watch: '500ms' } }), async (t, { site, peer }) => {
    const verdicts = ['unhealthy', 'unknown', 'healthy'];
    const asked = await peer.witness(() => verdicts.shift());
    await peer.diagnose({ ...CRASH, id: 'd-1' });
    const incident = await site.incident({ state: 'resolved' });
    t.same(outcomes(incident), ['restart healthy'], 'it asks until the answer is healthy');
    t.match(incident.timeline.slice(-2), [
      { state: 'watching', reason: 'healthy' },
      { state: 'resolved', reason: 'held' },
    ]);
    conforms(t, 'reobserve-request', asked);
    t.match(asked[0], { phase: 'verify', diagnosisId: 'd-1', incident: incident.id, actedAt: String });
    t.equal(new Set(asked.map(({ nonce }) => nonce)).size, 3, 'each request has a nonce of its own');
    t.same(await delivered(site), []);
  }),
);

t.test(
  'unhealthy fails each attempt up to the cap, which pages; recovery then resolves the page',
  onNats(unprobed({ verify: { timeout: '400ms' }, backoff: ['200ms', '400ms'] }), async (t, { site, peer }) => {
    let verdict = 'unhealthy';
    await peer.witness(() => verdict);
    await peer.diagnose(CRASH);
    const page = await site.hook.page('cap-reached');
    const incident = await site.incident({ state: 'escalated' });
    t.same(outcomes(incident), Array(3).fill('restart failed'));
    const waits = incident.timeline.filter(({ reason }) => reason === 'backoff');
    t.same(
      waits.map(({ detail }) => detail),
      ['200ms', '400ms'],
    );

    verdict = 'healthy';
    t.match(await site.hook.resolution(), { resolves: [page.id], incident: { id: incident.id, state: 'watching' } });
    t.equal(site.starts('api').length, 4);
    t.equal((await delivered(site)).length, 2);
  }),
);

const NO_VERDICT = {
  unknown: () => 'unknown',
  silence: () => null,
  'a reply with another nonce': () => ({ nonce: 'of-an-earlier-request', verdict: 'healthy' }),
  'a reply with no nonce': () => ({ verdict: 'healthy' }),
  'a verdict that is not one of the three': ({ nonce }) => ({ nonce, verdict: true }),
  'nobody listening': null,
};

t.test(
  'with no verdict the action is unverified: a page, and the target is disturbed no further',
  onNats(
    {
      defaults: { verify: { timeout: '1s', watch: '100ms' } },
      grouping: { enabled: false },
      targets: Object.fromEntries(Object.keys(NO_VERDICT).map((_, n) => [`api${n}`, idle(`api${n}`)])),
    },
    async (t, { site, peer }) => {
      const cases = Object.entries(NO_VERDICT).map(([what, reply], n) => ({ what, reply, target: `api${n}` }));
      const diagnoseAll = async () => {
        for (const { target } of cases) await peer.diagnose({ target, class: 'crash', source: target });
      };
      for (const { reply, target } of cases) if (reply) await peer.witness(reply, target);
      await diagnoseAll();
      await site.until(() => site.hook.pages().length === cases.length);
      await diagnoseAll();
      await handled(site, 2 * cases.length);

      for (const { what, target } of cases) {
        const incident = await site.incident({ target });
        t.match(incident, { state: 'escalated', reason: 'unverified', reports: 2 }, what);
        t.same(outcomes(incident), ['restart unverified']);
        t.equal((await started(site, target, 2)).length, 2);
      }
      t.same(
        (await delivered(site)).map(({ reason }) => reason),
        cases.map(() => 'unverified'),
      );
    },
  ),
);

t.test(
  'with no responder, the probe stands in',
  onNats(probed(), async (t, { site, peer }) => {
    await peer.diagnose(CRASH);
    const incident = await site.incident({ state: 'watching' });
    t.same(outcomes(incident), ['restart healthy']);
    t.match(incident.timeline.at(-1).detail, /probe/);
  }),
);

t.test(
  'a cleared diagnosis verifies, if it is from the source and from after the action',
  onNats(unprobed(), async (t, { site, peer }) => {
    const asked = await peer.witness(() => 'unknown');
    await peer.diagnose({ ...CRASH, id: 'd-1' });
    await site.incident({ state: 'verifying' });
    await peer.diagnose({ ...CRASH, status: 'cleared', source: 'bystander' });
    await peer.diagnose({ ...CRASH, status: 'cleared', observedAt: ago(1) });
    await handled(site, 3);
    const looks = asked.length;
    await site.until(() => asked.length >= looks + 2);
    t.match(await site.incident(), { state: 'verifying' });

    await peer.diagnose({ ...CRASH, id: 'd-1', status: 'cleared' });
    t.same(outcomes(await site.incident({ state: 'watching' })), ['restart healthy']);
  }),
);

// The probe never fails often enough to be a detector here, so it speaks only as a witness.
const once = probed({ verify: { timeout: '2s' }, caps: { max: 1 } }, { startup: '2s', failures: 100 });

t.test(
  'no outside word overrules a failing probe',
  onNats(once, async (t, { site, peer }) => {
    const asked = await peer.witness(() => 'healthy');
    site.write('api.sick');
    await peer.diagnose(CRASH);
    await site.hook.page('same-symptom');
    const incident = await site.incident({ state: 'escalated' });
    t.ok(asked.length > 0);
    t.same(outcomes(incident), ['restart failed']);
    t.notOk(reasons(incident).includes('healthy'));
  }),
);

t.test(
  'a passing probe does not overrule a source that still sees its symptom',
  onNats(once, async (t, { site, peer }) => {
    await peer.witness(() => 'unhealthy');
    await peer.diagnose({ ...CRASH, summary: 'GET /orders answers 500' });
    await site.hook.page('cap-reached');
    await site.target('api', { probe: 'passing' });
    const incident = await site.incident({ state: 'escalated' });
    t.same(outcomes(incident), ['restart failed']);
    t.notOk(reasons(incident).includes('healthy'));
  }),
);

t.test(
  'a source that is no subject token is asked under its hash',
  onNats(unprobed(), async (t, { site, peer }) => {
    const source = 'équipe.monitor > *';
    const asked = await peer.witness(() => 'healthy', createHash('sha256').update(source).digest('hex'));
    await peer.diagnose({ ...CRASH, source });
    t.same(outcomes(await site.incident({ state: 'watching' })), ['restart healthy']);
    t.equal(asked.length, 1);
  }),
);

t.test(
  'a recurrence reopens the incident, and the third pages as flapping while recovery goes on',
  onNats(unprobed({ caps: { max: 10 } }), async (t, { site, peer }) => {
    await peer.witness(() => 'healthy');
    for (let reopenings = 0; reopenings <= 4; reopenings++) {
      // A time ahead counts as now, so rounding cannot date the report from before the watch.
      await peer.diagnose({ ...CRASH, observedAt: ago(-1) });
      const incident = await site.incident({ state: 'watching', reopenings });
      t.equal(incident.flapping, reopenings >= 3);
      t.equal(incident.attempts.length, reopenings + 1);
      t.equal(reasons(incident).filter((reason) => reason === 'did-not-hold').length, reopenings);
      await delivered(site);
      t.same(
        site.hook.pages().map(({ reason }) => reason),
        reopenings >= 3 ? ['flapping'] : [],
      );
    }
    t.equal((await site.incidents()).length, 1);
  }),
);

t.test(
  'an old diagnosis that is confirmed is acted on',
  onNats(unprobed(), async (t, { site, peer }) => {
    const asked = await peer.witness(({ phase }) => (phase === 'confirm' ? 'unhealthy' : 'healthy'));
    await peer.diagnose({ ...CRASH, observedAt: ago(6) });
    t.same(outcomes(await site.incident({ state: 'watching' })), ['restart healthy']);
    t.match(asked, [
      { phase: 'confirm', actedAt: null },
      { phase: 'verify', actedAt: String },
    ]);
    conforms(t, 'reobserve-request', asked);
  }),
);

t.test(
  'an old diagnosis that nobody can confirm pages, and a fresh one is then acted on',
  onNats(impatient(), async (t, { site, peer }) => {
    await peer.witness(({ phase }) => (phase === 'confirm' ? 'unknown' : 'healthy'));
    await peer.diagnose({ ...CRASH, observedAt: ago(6) });
    const page = await site.hook.page('unconfirmed');
    t.same(page.incident.attempts, []);
    t.equal(site.starts('api').length, 1);

    await peer.diagnose(CRASH);
    t.same(outcomes(await site.incident({ id: page.incident.id, state: 'watching' })), ['restart healthy']);
  }),
);
