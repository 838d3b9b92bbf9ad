import t from 'tap';
import { ask } from '../api/rig.js';
import { createSite } from '../rigs/daemon.js';
import { startNats } from '../rigs/nats.js';
import { restartDaemon, running, shell } from './children.js';
import { handled, joinAsOrchestrator } from './orchestrator.js';
import { fileSizeLimit } from './unwritable.js';

t.jobs = 2;

const diagnosis = (target, id = target) => ({ source: 'test', id, target, class: 'ambiguous' });
const event = (subject) => ({ specversion: '1.0', id: subject, source: 'test', type: 'ambiguous', subject });
const NAMES = ['plain', 'enveloped', 'batched', 'alerted', 'announced'];
const TARGETS = {
  ...Object.fromEntries(NAMES.map((name) => [name, {}])),
  nightly: { job: { schedule: '0 0 1 1 *' } },
};

/** One message for each way in. */
const MESSAGES = {
  'a diagnosis': { path: '/diagnoses', body: diagnosis('plain') },
  'a CloudEvent': { path: '/diagnoses', type: 'application/cloudevents+json', body: event('enveloped') },
  'a batch': { path: '/diagnoses', type: 'application/cloudevents-batch+json', body: [event('batched')] },
  'an alert': { path: '/intake/alertmanager', body: { alerts: [{ labels: { remedyd_target: 'alerted' } }] } },
  'a check-in': { path: '/jobs/nightly/checkin', body: { status: 'failed' } },
  'an intent': { path: '/intents', body: { target: 'announced', intent: 'deploying' } },
};

const tokenOf = (site) => site.read('.remedyd/token').trim();
const post = (site, { path, type = 'application/json', body }) =>
  ask(site, 'POST', `/api/v1${path}`, { token: tokenOf(site), headers: { 'content-type': type }, body });

async function started(t, config) {
  const site = await createSite(t);
  site.usual = {};
  site.configure(config);
  await site.start();
  return site;
}

/** Sends each message again, kills the daemon, and expects the next one to know of each exactly once. */
async function resendAll(t, site) {
  for (const [name, message] of Object.entries(MESSAGES)) {
    const { status, body } = await post(site, message);
    t.ok(status === 200 || status === 202, `${name} is taken when it comes again`, { status, body });
    if (message.path === '/diagnoses') t.match(body.events?.[0] ?? body, { duplicate: false, stored: true });
  }
  await restartDaemon(site);
  const targets = (await site.incidents()).map(({ target }) => target).filter((name) => name in TARGETS);
  t.same(targets.sort(), ['alerted', 'batched', 'enveloped', 'plain']);
  t.match(await site.get('/targets/announced'), { intent: { intent: 'deploying' } });
  t.match(JSON.stringify(await site.get('/targets/nightly')), '"failures":1');
  t.match(await site.diagnose(diagnosis('plain')), { duplicate: true });
}

t.test('while the state cannot be written, nothing is acknowledged, and a resend is taken', async (t) => {
  const site = await started(t, { targets: { ...TARGETS, api: shell('api') } });
  const disk = fileSizeLimit(site);
  if (!disk) return t.pass('this machine cannot limit the size of files', { skip: true });
  await running(site, 'api');

  disk.fill();
  const refused = { status: 503, headers: { 'retry-after': '1' }, body: { reason: 'not-stored' } };
  for (const [name, message] of Object.entries(MESSAGES)) {
    t.match(await post(site, message), refused, name);
    t.match(await post(site, message), refused, `${name}, sent again too soon`);
  }
  t.match(await post(site, { path: '/targets/api/stop' }), refused, "a person's command");
  await site.target('api', { state: 'stopped' });
  const session = await post(site, { path: '/sessions', body: { token: tokenOf(site) } });
  t.ok(session.body.token, 'a person can still sign in');
  t.match(await ask(site, 'POST', '/api/v1/session/end', { token: session.body.token }), refused, 'signing out');

  disk.free();
  await site.until(async () => (await site.get('/health')).parts.state.status === 'ok');
  await resendAll(t, site);
});

t.test('during a shutdown, nothing is acknowledged, and the next daemon takes a resend', async (t) => {
  const script = `trap 'until test -e may-end; do sleep 0.05; done; exit' TERM; echo yes > trapped; while :; do sleep 0.05; done`;
  const site = await started(t, { targets: { ...TARGETS, slow: shell('slow', script, { stop: { grace: '2m' } }) } });
  await site.until(() => site.read('trapped'));

  const closed = site.stop();
  await site.logged(/shutting down/);
  for (const [name, message] of Object.entries(MESSAGES))
    t.match(await post(site, message), { status: 503, body: { reason: 'shutting-down' } }, name);
  site.write('may-end');
  await closed;

  await site.start();
  await resendAll(t, site);
});

t.test('of a steady flow through `shutdown --keep`, all that was acknowledged is kept', async (t) => {
  const site = await started(t, { targets: { plain: {} } });
  const acknowledged = [];
  const refused = [];
  const flow = async (sender) => {
    for (let at = 0; ; at++) {
      const body = diagnosis('plain', `${sender}-${at}`);
      const answer = await post(site, { path: '/diagnoses', body }).catch(() => null);
      if (!answer) return;
      (answer.status === 202 ? acknowledged : refused).push(body);
    }
  };
  const flows = Promise.all(['a', 'b', 'c', 'd'].map(flow));
  await site.until(() => acknowledged.length >= 20);
  await post(site, { path: '/shutdown', body: { keep: true } });
  await Promise.all([flows, site.daemon.closed]);

  await site.start();
  const { reports } = await site.incident({ target: 'plain' });
  t.ok(reports >= acknowledged.length, 'each reached the incident', { reports, acknowledged: acknowledged.length });
  const duplicates = async (sent) => (await Promise.all(sent.map(site.diagnose))).filter((each) => each.duplicate);
  t.equal((await duplicates(acknowledged)).length, acknowledged.length);
  t.same(await duplicates(refused), []);
});

t.test('on NATS, what cannot be stored stays in the stream, and is handled once', async (t) => {
  const nats = await startNats(t);
  if (!nats) return;
  const peer = await joinAsOrchestrator(nats);
  const site = await started(t, { nats: { url: nats.url }, targets: TARGETS });
  const disk = fileSizeLimit(site);
  if (!disk) return t.pass('this machine cannot limit the size of files', { skip: true });
  const announce = async () =>
    (
      await peer.connection.request('remedyd.intent.main', JSON.stringify(MESSAGES['an intent'].body), {
        timeout: 30_000,
      })
    ).json();

  disk.fill();
  await peer.diagnose(diagnosis('plain'));
  await handled(site, 2);
  t.notOk(await peer.acknowledged(), 'it has come twice, and is still not acknowledged');
  t.match(await announce(), { ok: false, reason: 'not-stored' });

  await restartDaemon(site);
  await site.until(() => peer.acknowledged());
  t.match(await site.incident({ target: 'plain' }), { reports: 1 }, 'the next daemon gets it');

  disk.fill();
  const { accepted, duplicate } = await handled(site, 1);
  await peer.diagnose(diagnosis('batched'));
  await handled(site, accepted + duplicate + 2);
  disk.free();
  await site.until(() => peer.acknowledged());
  t.match(await announce(), { ok: true });
  t.equal((await site.get('/status')).diagnoses.accepted, accepted + 1, 'its redeliveries are duplicates');
  await restartDaemon(site);
  t.ok(
    (await site.incidents()).some(({ target }) => target === 'batched'),
    'it was stored once the daemon could write',
  );
});
