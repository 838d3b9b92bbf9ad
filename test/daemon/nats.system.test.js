import t from 'tap';
import { createSite } from '../rigs/daemon.js';
import { startNats } from '../rigs/nats.js';
import { signal } from '../rigs/processes.js';
import {
  delivered,
  idle,
  joinAsOrchestrator,
  LEVELS,
  onNats,
  outcomes,
  running,
  started,
  SUBJECT,
} from './orchestrator.js';

t.jobs = 3;

const CRASH = { target: 'api', class: 'crash' };
const targets = { api: idle('api'), site: {} };

/** Waits until /readyz has this status, for a cause that fits the pattern. */
const readiness = (site, status, pattern = /./) =>
  site.until(async () => {
    const response = await fetch(`${site.url}/readyz`);
    const body = await response.json();
    return response.status === status && pattern.test(body.detail) && body;
  });

t.test("it binds to the orchestrator's own stream and subject, and leaves that stream as it is", async (t) => {
  const nats = await startNats(t);
  if (!nats) return;
  const peer = await joinAsOrchestrator(nats);
  const { config } = await peer.streams.add({ name: 'OPS', subjects: ['ops.>'] });
  await peer.send('not for remedyd', 'ops.deploys');
  await peer.witness(() => 'healthy');
  const site = await running(t, { nats: { url: nats.url, stream: 'OPS', subject: 'ops.findings.*' }, targets });

  await peer.diagnose(CRASH, 'ops.findings.eu');
  t.same(outcomes(await site.incident({ state: 'watching' })), ['restart healthy']);
  t.same((await site.get('/status')).diagnoses, { accepted: 1, duplicate: 0, rejected: 0 });
  await site.until(() => peer.acknowledged('OPS'));
  const after = await peer.streams.info('OPS');
  t.same(after.config, config);
  t.equal(after.state.messages, 2);
  await t.rejects(peer.streams.info('REMEDYD'), /not found/);
});

t.test('without JetStream it warns, and a plain subscription serves', async (t) => {
  const nats = await startNats(t, { jetstream: false });
  if (!nats) return;
  const peer = await joinAsOrchestrator(nats);
  await peer.witness(({ target }) => (target === 'api' ? 'healthy' : 'unhealthy'));
  const site = await running(t, { nats: { url: nats.url }, targets });
  t.ok(site.logs.some(({ level, msg }) => level === LEVELS.warn && /JetStream/.test(msg)));

  peer.connection.publish(SUBJECT, JSON.stringify({ ...CRASH, source: 'orchestrator' }));
  t.same(outcomes(await site.incident({ state: 'watching' })), ['restart healthy']);
  await site.diagnose({ target: 'site', class: 'external-load' });
  t.match(await site.until(() => peer.pages[0]), { reason: 'external-load' });
  await delivered(site);
  t.equal(peer.pages.length, 1, 'a page is not repeated for want of an acknowledgement');
});

t.test('a wrong token is named as the cause, the right one works, and neither is shown', async (t) => {
  const [token, wrong] = ['right-5f1c09ab77', 'wrong-90e2d4c3aa'];
  const nats = await startNats(t, { args: ['--auth', token] });
  if (!nats) return;
  const site = await createSite(t);
  site.configure({ nats: { url: nats.url, token: '${BUS_PASS}' }, targets });
  await site.start({ ready: false, env: { BUS_PASS: wrong } });
  const refusal = await readiness(site, 503, /authoriz|credentials/i);
  await site.stop();

  await site.start({ env: { BUS_PASS: token } });
  const peer = await joinAsOrchestrator(nats, { token });
  await peer.send(`{"token": "${token}"`);
  await peer.diagnose({ target: 'site', class: 'external-load', summary: `dialled with ${token}` });
  await site.until(() => peer.pages.length > 0 && peer.rejected.length > 0);
  const answers = [refusal, await site.incident(), await site.get('/status'), await delivered(site)];
  await site.stop();
  const shown = JSON.stringify([site.logs, answers, peer.pages, peer.events, peer.rejected]);
  t.notOk(shown.includes(token));
  t.notOk(shown.includes(wrong));
});

async function checksOnNats(site) {
  const statuses = [];
  for (const path of ['connectivity/bus', 'connectivity/channels', 'pipeline/intake']) {
    const { body } = await site.api('POST', `/checks/${path}/run`);
    statuses.push(body.checks.find(({ name }) => path.endsWith(name)).last.status);
  }
  return statuses;
}

async function outlivesTheOutage(t, site, nats) {
  await readiness(site, 503, /NATS/);
  t.equal((await fetch(`${site.url}/healthz`)).status, 200);
  t.match(await site.get('/health'), { status: 'failing', parts: { bus: { status: 'failing', detail: /NATS/ } } });
  t.same(await checksOnNats(site), ['failed', 'failed', 'failed']);
  const [pid] = await started(site, 'api');
  signal(pid, 'SIGKILL');
  await site.incident({ target: 'api', state: 'watching' });
  await site.diagnose({ target: 'site', class: 'external-load' });
  const page = await site.hook.page();
  await site.until(async () => (await site.get('/status')).undeliveredPages === 1);

  await nats.start();
  await readiness(site, 200);
  await delivered(site);
  t.same(await checksOnNats(site), ['passed', 'passed', 'passed']);
  const peer = await joinAsOrchestrator(nats);
  const { state } = await peer.streams.info('REMEDYD_EVENTS', { subjects_filter: 'remedyd.page.main' });
  t.same(state.subjects, { 'remedyd.page.main': 1 });
  t.same((await peer.streams.getMessage('REMEDYD_EVENTS', { last_by_subj: 'remedyd.page.main' })).json(), page);
  await peer.diagnose({ target: 'site', class: 'ambiguous' });
  t.match(await site.incident({ class: 'ambiguous' }), { reports: 1 });
}

t.test('with NATS away at the start, children are restarted and a page waits for it', async (t) => {
  const nats = await startNats(t);
  if (!nats) return;
  await nats.stop();
  const site = await createSite(t);
  site.configure({ nats: { url: nats.url }, targets });
  await site.start({ ready: false });
  await outlivesTheOutage(t, site, nats);
});

t.test(
  'with NATS lost on the way, children are restarted and a page waits for it',
  onNats({ targets }, async (t, { site, nats }) => {
    await nats.stop('SIGKILL');
    await outlivesTheOutage(t, site, nats);
  }),
);

t.test(
  'when NATS comes back with nothing, the intake is rebuilt and the next diagnosis is handled once',
  onNats({ targets }, async (t, { site, peer, nats }) => {
    await peer.diagnose({ target: 'site', class: 'ambiguous' });
    await site.incident({ target: 'site' });
    await nats.stop();
    await readiness(site, 503);
    await nats.start({ wipe: true });
    await readiness(site, 200);

    const returned = await joinAsOrchestrator(nats);
    await returned.witness(() => 'healthy');
    const { seq } = await returned.diagnose(CRASH);
    t.equal(seq, 1, 'its sequence number is one that the daemon has seen before');
    t.same(outcomes(await site.incident({ target: 'api', state: 'watching' })), ['restart healthy']);
    await site.until(() => returned.acknowledged());
    t.same((await site.get('/status')).diagnoses, { accepted: 2, duplicate: 0, rejected: 0 });
  }),
);

t.test(
  'a deleted consumer is rebuilt, and what it had delivered is not acted on again',
  onNats({ targets }, async (t, { site, peer }) => {
    await peer.witness(() => 'healthy');
    await peer.diagnose(CRASH);
    await site.incident({ state: 'watching' });
    await peer.consumers.delete('REMEDYD', 'remedyd-main');
    await peer.diagnose({ target: 'site', class: 'ambiguous' });
    await site.incident({ target: 'site' });
    t.equal((await site.get('/status')).diagnoses.accepted, 2);
    t.same(outcomes(await site.incident({ target: 'api' })), ['restart healthy']);
  }),
);

t.test(
  'a second daemon of the same name takes no diagnoses and says so, until the first has gone',
  onNats({ targets: { site: {} } }, async (t, { site, peer, nats }) => {
    const second = await createSite(t);
    second.configure({ nats: { url: nats.url }, targets: { site: {} } });
    await second.start({ ready: false });
    await readiness(second, 503, /another .*main/i);
    await second.logged(/another .*main/i);
    for (let sent = 0; sent < 10; sent++) await peer.diagnose({ target: 'site', class: 'ambiguous' });
    await site.incident({ reports: 10 });
    t.same(await second.incidents(), []);

    await site.stop();
    await readiness(second, 200);
    await peer.diagnose({ target: 'site', class: 'external-load' });
    await second.hook.page();
    t.same(
      (await second.incidents()).map((incident) => incident.class),
      ['external-load'],
    );
  }),
);
