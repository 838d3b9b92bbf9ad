import t from 'tap';
import { ago, conforms, delivered, handled, idle, onNats, outcomes, reasons, started } from './orchestrator.js';

t.jobs = 3;

const CRASH = { target: 'api', class: 'crash' };
const API = { targets: { api: idle('api') } };

t.test(
  'one diagnosis that arrives 50 times is one incident and one action',
  onNats({ targets: { api: idle('api'), web: idle('web') } }, async (t, { site, peer }) => {
    let verdict = 'unknown';
    await peer.witness(() => verdict);
    const copies = (diagnosis) => Array.from({ length: 50 }, () => peer.diagnose(diagnosis));
    await Promise.all([...copies({ ...CRASH, id: 'd-1' }), ...copies({ ...CRASH, target: 'web' })]);
    t.same(await handled(site, 100), { accepted: 51, duplicate: 49, rejected: 0 }, 'with no id, none is a duplicate');
    verdict = 'healthy';
    for (const target of ['api', 'web']) {
      t.same(outcomes(await site.incident({ target, state: 'watching' })), ['restart healthy']);
      t.equal((await started(site, target, 2)).length, 2);
    }

    const late = await site.diagnose({ ...CRASH, id: 'd-1', source: 'orchestrator' });
    t.equal(late.duplicate, true, 'a copy is known whichever way it comes');
    t.match(await site.get(`/incidents/${late.incident}`), { state: 'watching', reopenings: 0, reports: 51 });
    t.equal((await site.incidents()).length, 2);
    t.match(await site.diagnose({ ...CRASH, id: 'd-1', source: 'another' }), { duplicate: false });
  }),
);

t.test(
  'a slow start is not cut short by diagnoses about the old instance',
  onNats(
    async (site) => ({ targets: { api: await site.service('api', { env: { START_DELAY_MS: 1000 } }) } }),
    async (t, { site, peer }) => {
      const observedAt = ago(0);
      let sent = 0;
      const report = (more) => peer.diagnose({ ...CRASH, id: ++sent, ...more });
      await site.until(async () => {
        await report({ observedAt });
        return (await site.incidents())[0]?.state === 'watching';
      });
      await report({ observedAt });
      await handled(site, sent);
      const incident = await site.incident();
      t.match(incident, { state: 'watching', reopenings: 0, reports: sent });
      t.same(outcomes(incident), ['restart healthy']);
      t.equal(site.starts('api').length, 2);
    },
  ),
);

t.test(
  'an hour-old backlog for a healthy system is observed again and recorded as stale',
  onNats(
    async (site) => ({ targets: { api: await site.service('api'), web: idle('web') } }),
    async (t, { site, peer }) => {
      await site.stop('SIGKILL');
      const asked = await peer.witness(() => 'healthy');
      for (let id = 0; id < 10; id++) {
        await peer.diagnose({ ...CRASH, id, source: 'gone', observedAt: ago(60) });
        for (const cause of ['crash', 'contention', 'config-drift', 'external-load']) {
          await peer.diagnose({ target: 'web', class: cause, id: `${cause}-${id}`, observedAt: ago(60) });
        }
      }
      await site.start();
      await handled(site, 50);
      await site.until(async () => (await site.incidents()).every(({ state }) => state === 'resolved'));
      const incidents = await site.incidents();
      t.same([...new Set(incidents.map(({ reason }) => reason))], ['stale']);
      t.same(incidents.flatMap(outcomes), []);
      t.same([...new Set(asked.map(({ phase }) => phase))], ['confirm']);
      t.same([site.starts('api').length, site.starts('web').length], [1, 1]);
      t.same(await delivered(site), []);
    },
  ),
);

t.test(
  'what was published while the daemon was down is handled once, whatever restarts follow',
  onNats({ targets: { api: idle('api'), site: {} } }, async (t, { site, peer }) => {
    await peer.witness(() => 'healthy');
    await site.stop('SIGKILL');
    await peer.diagnose(CRASH);
    await site.start();
    await site.incident({ state: 'watching' });

    await site.stop('SIGKILL');
    await site.start();
    await peer.diagnose({ target: 'site', class: 'ambiguous' });
    await site.incident({ target: 'site' });
    await site.until(() => peer.acknowledged());
    const incident = await site.incident({ target: 'api' });
    t.match(incident, { state: 'watching', reopenings: 0 });
    t.same(outcomes(incident), ['restart healthy']);
    t.equal((await started(site, 'api', 2)).length, 2);
  }),
);

t.test(
  'with no observedAt, a diagnosis is as old as the broker says',
  onNats({ targets: { api: idle('api', { maxAge: '1ms' }) } }, async (t, { site, peer }) => {
    await peer.witness(() => 'healthy');
    await site.stop('SIGKILL');
    await peer.diagnose(CRASH);
    await site.start();
    t.match(await site.incident({ state: 'resolved' }), { reason: 'stale', attempts: { length: 0 } });
  }),
);

const TIME_FORMS = {
  utc: (ms) => new Date(ms).toISOString(),
  east: (ms) => new Date(ms + 5.5 * 3_600_000).toISOString().replace('Z', '+05:30'),
  west: (ms) => new Date(ms - 8 * 3_600_000).toISOString().replace(/\.\d+Z/, '-08:00'),
  fraction: (ms) => new Date(ms).toISOString().replace('Z', '456789Z'),
  seconds: (ms) => Math.floor(ms / 1000),
  float: (ms) => ms / 1000,
  millis: (ms) => ms,
  micros: (ms) => ms * 1e3,
  nanos: (ms) => ms * 1e6,
};

t.test(
  'observedAt is read in each of its forms',
  onNats(
    {
      targets: Object.fromEntries(
        Object.keys(TIME_FORMS).flatMap((form) => [
          [`new-${form}`, {}],
          [`old-${form}`, {}],
        ]),
      ),
    },
    async (t, { site, peer }) => {
      await peer.witness(({ target }) => (target.startsWith('old') ? 'healthy' : 'unhealthy'));
      for (const [form, write] of Object.entries(TIME_FORMS)) {
        await peer.diagnose({ ...CRASH, target: `new-${form}`, observedAt: write(Date.now() - 5000) });
        await peer.diagnose({ ...CRASH, target: `old-${form}`, observedAt: write(Date.now() - 600_000) });
        const fresh = await site.incident({ target: `new-${form}`, state: 'escalated' });
        t.notOk(reasons(fresh).includes('old-news'), `${form}: five seconds ago is fresh`);
        const old = await site.incident({ target: `old-${form}`, state: 'resolved' });
        t.equal(old.reason, 'stale', `${form}: ten minutes ago is old`);
      }
    },
  ),
);

t.test(
  'a future observedAt counts as now, so a later all-clear is believed',
  onNats(API, async (t, { site, peer }) => {
    await peer.diagnose({ ...CRASH, observedAt: ago(-24 * 60) });
    await site.incident({ state: 'verifying' });
    await started(site, 'api', 2);
    await peer.diagnose({ ...CRASH, status: 'cleared' });
    t.same(outcomes(await site.incident({ state: 'watching' })), ['restart healthy']);
  }),
);

const json = (more) => JSON.stringify({ ...CRASH, ...more });
const nested = (levels) => (levels === 0 ? 1 : [nested(levels - 1)]);
const ofSize = (bytes, more) => json({ ...more, summary: 'x'.repeat(bytes - json({ ...more, summary: '' }).length) });

const BAD = [
  ['{"target": "api", ', 'malformed', /not JSON/],
  ['', 'malformed', /not JSON/],
  [Uint8Array.of(0xff, 0, 0x1b, 0x5b, 0x32, 0x4a), 'malformed', /not JSON/],
  ['null', 'invalid', /object/],
  [`[${json()}]`, 'invalid', /object/],
  [ofSize(64 * 1024 + 1), 'too-large', /64 KiB/],
  [ofSize(900_000), 'too-large', /64 KiB/],
  [json({ evidence: nested(16) }), 'too-deep', /16 levels/],
  ['['.repeat(30_000) + ']'.repeat(30_000), 'too-deep', /16 levels/],
  [json({ target: 'apo' }), 'unknown-target', /"apo".*did you mean "api"/],
  [json({ target: '__proto__' }), 'unknown-target', /__proto__/],
  [json({ target: 'two\nlines\u001b[2J' }), 'unknown-target', /two/],
  [json({ class: undefined }), 'invalid', /class: is required/],
  [json({ source: 'remedyd-probe' }), 'invalid', /source: .*reserved/],
  [json({ observedAt: 'yesterday' }), 'invalid', /observedAt/],
  [json({ observedAt: '2026-12-25T03:00:00' }), 'invalid', /observedAt/],
  [json({ observedAt: '2026-02-30T03:00:00Z' }), 'invalid', /observedAt/],
  [json({ confidence: 80 }), 'invalid', /confidence/],
  [json({ v: 2 }), 'invalid', /^v: /],
];

/** At both limits, with a field that this version does not know. */
const GOOD = ofSize(64 * 1024, { source: 'orchestrator', evidence: nested(15), region: 'north' });

async function refusesEachAndServesTheNext(t, { site, peer }, via) {
  t.same(outcomes(await site.incident({ state: 'watching' })), ['restart healthy']);
  t.equal((await site.incidents()).length, 1);
  t.same((await site.get('/status')).diagnoses, { accepted: 1, duplicate: 0, rejected: BAD.length });
  await site.until(() => peer.rejected.length >= BAD.length);
  t.match(
    peer.rejected,
    BAD.map(([, reason, detail]) => ({ subject: 'remedyd.rejected.main', reason, detail, via })),
  );
  conforms(t, 'rejected', peer.rejected);
  const unfit = ({ detail, excerpt }) => excerpt.length > 1024 || /\p{Cc}/u.test(detail + excerpt);
  t.same(peer.rejected.filter(unfit), [], 'what is quoted is short and printable');
}

t.test(
  'bad input on NATS is refused with its cause and never comes again',
  onNats(API, async (t, stage) => {
    const { site, peer } = stage;
    await peer.witness(() => 'healthy');
    for (const [body] of BAD) await peer.send(body);
    await peer.send(GOOD);
    await refusesEachAndServesTheNext(t, stage, 'bus');
    const { delivered } = await site.until(() => peer.acknowledged());
    t.equal(delivered.consumer_seq, BAD.length + 1, 'each was delivered once');
  }),
);

t.test(
  'bad input over HTTP is refused with its cause',
  onNats(API, async (t, stage) => {
    const { site, peer } = stage;
    await peer.witness(() => 'healthy');
    for (const [body, reason, error] of BAD) {
      const status = reason === 'too-large' ? 413 : 400;
      t.match(await site.api('POST', '/diagnoses', body), { status, body: { reason, error } }, `${reason}: ${error}`);
    }
    t.match(await site.api('POST', '/diagnoses', GOOD), { status: 202 });
    await refusesEachAndServesTheNext(t, stage, 'http');
  }),
);
