import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import t from 'tap';
import { connect } from '../../dist/client/index.js';
import { subjects } from '../../dist/contracts/subjects.js';
import { makeCertificates, makeCreds } from '../bus/credentials.js';
import { parse, peerOf, startBus } from '../bus/harness.js';
import { startNats } from '../rigs/nats.js';
import { until } from '../rigs/until.js';

t.jobs = 4;

const CRASH = { target: 'api', class: 'crash' };
const REQUEST = { nonce: 'n1', phase: 'verify', diagnosisId: null, incident: 'i1', ...CRASH, actedAt: null };

async function open(t, server, options) {
  const client = await connect({ url: server.url, source: 'orchestrator', ...options });
  t.teardown(() => client.close());
  return client;
}

/** A diagnosis reaches the daemon, whose question, asked at once, is answered. */
async function roundTrip(t, client, daemon, source = 'orchestrator') {
  client.onReobserve(() => 'healthy');
  const { id } = await client.diagnose(CRASH);
  await until(() => daemon.intake.deliveries.some(({ body }) => parse(body).id === id));
  const answer = await daemon.bus.request(subjects.reobserve(source), REQUEST, AbortSignal.timeout(30_000));
  t.match(parse(answer.body), { nonce: 'n1', verdict: 'healthy' });
}

for (const jetstream of [true, false]) {
  t.test(`it works ${jetstream ? 'with' : 'without'} JetStream, and after the server comes back empty`, async (t) => {
    const server = await startNats(t, { jetstream });
    if (!server) return;
    const daemon = startBus(t, server.url);
    await daemon.ready();
    const source = 'fleet manager.eu';
    const client = await open(t, server, { source });
    await roundTrip(t, client, daemon, source);
    await server.stop();
    await daemon.unready(/NATS/);
    await server.start({ wipe: true });
    await daemon.ready();
    await roundTrip(t, client, daemon, source);
  });
}

for (const subject of ['remedyd.diagnosis.main', 'orch.ill']) {
  t.test(`what is published on ${subject} before the daemon's first start is kept`, async (t) => {
    const server = await startNats(t);
    if (!server) return;
    const clients = await Promise.all([1, 2, 3].map(() => open(t, server, { subject })));
    await Promise.all(clients.map((client, n) => client.diagnose({ ...CRASH, n })));
    const { intake } = startBus(t, server.url, { subject });
    await until(() => intake.deliveries.length === 3);
    t.same(intake.numbers().sort(), [0, 1, 2]);
  });
}

t.test('an id drops a repeat, but not its clearing, another source or another daemon', async (t) => {
  const server = await startNats(t);
  if (!server) return;
  const diagnosis = { ...CRASH, id: 'line one\nline two' };
  for (const options of [{}, {}, { name: 'other' }, { source: 'monitor' }]) {
    const client = await open(t, server, options);
    await client.diagnose(diagnosis);
    await client.clear(diagnosis);
  }
  t.equal(await (await peerOf(server)).count('REMEDYD'), 6);
});

t.test('the least permissions are enough once the stream exists', async (t) => {
  const config = `authorization { users: [
    { user: daemon, password: d }
    { user: orch, password: o, permissions: {
      publish: ["remedyd.diagnosis.main"]
      subscribe: ["remedyd.reobserve.orchestrator", "_INBOX.>"]
      allow_responses: true
    } }
  ] }`;
  const server = await startNats(t, { config });
  if (!server) return;
  const client = await open(t, server, { user: 'orch', password: 'o' });
  await t.rejects(client.diagnose(CRASH), /no stream holds it, and none can be made: this NATS user may not/);
  const daemon = startBus(t, server.url, { user: 'daemon', password: 'd' });
  await daemon.ready();
  await roundTrip(t, client, daemon);
  const stranger = await open(t, server, { user: 'orch', password: 'o', name: 'other' });
  await t.rejects(stranger.diagnose(CRASH), /may not publish to remedyd\.diagnosis\.other/);
});

t.test('creds and TLS', async (t) => {
  const { caFile, client: pair, config } = makeCertificates(t);
  const creds = makeCreds(t);
  const server = await startNats(t, { config: `${config({ verify: true })}\n${creds.config}` });
  if (!server) return;
  const tls = { ca: caFile, cert: pair.certFile, key: pair.keyFile };
  await t.resolves((await open(t, server, { creds: creds.credsFile, tls })).diagnose(CRASH));
});

t.test('a first connection that fails says why, and shows no credential', async (t) => {
  const server = await startNats(t, { args: ['--auth', 'right'] });
  if (!server) return;
  await t.resolves(open(t, server, { token: 'right' }));
  await t.rejects(open(t, server, { token: 'wrong' }), /refused the credentials/);
  await t.rejects(open(t, server, { url: undefined }), /url must be/);
  await t.rejects(open(t, server, { url: `nats://127.0.0.1:${server.port}/secret@127.0.0.1` }), {
    message: /^cannot connect to NATS at an invalid address: expected nats:/,
  });
  await server.stop();
  await t.rejects(open(t, server), /the connection was refused/);
});

t.test('a program that imports remedyd/client exits by itself after close', async (t) => {
  const server = await startNats(t);
  if (!server) return;
  const script = `
    import { connect } from 'remedyd/client';
    const remedyd = await connect({ url: ${JSON.stringify(server.url)}, source: 'orchestrator' });
    remedyd.onReobserve(() => 'healthy');
    await remedyd.diagnose({ target: 'api', class: 'crash' });
    await remedyd.close();`;
  const cwd = new URL('../..', import.meta.url);
  const output = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', script], { cwd });
  t.same(output, { stdout: '', stderr: '' });
  t.equal(await (await peerOf(server)).count('REMEDYD'), 1);
});
