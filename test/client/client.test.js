import t from 'tap';
import { MemoryBus } from '../../dist/bus/memory.js';
import { createClient } from '../../dist/client/index.js';
import { parse, recordingIntake } from '../bus/harness.js';

const CRASH = { target: 'api', class: 'crash' };
const REQUEST = { nonce: 'n1', phase: 'verify', diagnosisId: null, incident: 'i1', ...CRASH, actedAt: null };

function start(source = 'orchestrator') {
  const bus = new MemoryBus('main');
  const intake = recordingIntake();
  bus.consume(intake);
  return {
    bus,
    client: createClient(bus, { source }),
    received: () => intake.deliveries.map(({ body }) => parse(body)),
    ask: () => bus.request('remedyd.reobserve.orchestrator', REQUEST, new AbortController().signal),
  };
}

t.test('diagnose fills in what was left out', async (t) => {
  const { client, received } = start();
  const { id } = await client.diagnose(CRASH);
  await client.clear({ ...CRASH, observedAt: new Date(0) });
  t.match(received(), [
    { ...CRASH, v: 1, source: 'orchestrator', id, observedAt: /^\d{4}-.*Z$/ },
    { status: 'cleared', observedAt: '1970-01-01T00:00:00.000Z' },
  ]);
  t.not(received()[1].id, id);
});

t.test('what the daemon would refuse is refused here, with its cause', async (t) => {
  const { client, received } = start();
  const nested = (levels) => (levels === 0 ? 1 : [nested(levels - 1)]);
  await t.rejects(client.diagnose({ class: 'crash' }), /invalid diagnosis: target/);
  await t.rejects(client.diagnose({ ...CRASH, confidence: 80 }), /confidence/);
  await t.rejects(client.diagnose({ ...CRASH, observedAt: new Date('soon') }), /observedAt/);
  await t.rejects(client.diagnose({ ...CRASH, evidence: 'é'.repeat(40_000) }), /bytes and the limit is 65536/);
  await t.rejects(client.diagnose({ ...CRASH, evidence: nested(16) }), /more than 16 levels/);
  await t.rejects(client.diagnose({ ...CRASH, evidence: 1n }), /cannot be written as JSON/);
  t.same(received(), []);
  await t.resolves(client.diagnose({ ...CRASH, evidence: nested(15) }));
});

t.test('bad options are named', async (t) => {
  const bus = new MemoryBus('main');
  t.throws(() => createClient(bus, {}), /source must be/);
  t.throws(() => createClient(bus, { source: 'remedyd-probe' }), /reserved/);
  t.throws(() => createClient(bus, { source: 'a', name: 'a.b' }), /name must be/);
  t.throws(() => createClient(bus, { source: 'a', subject: 'orch.*' }), /subject must be/);
});

t.test('the newest handler answers with the nonce, and one that breaks answers unknown', async (t) => {
  const { client, ask } = start();
  const cases = [
    [async ({ target }) => (target === 'api' ? 'healthy' : 'unknown'), 'healthy'],
    [() => 'unhealthy', 'unhealthy'],
    [() => Promise.reject(new Error('no')), 'unknown'],
    [() => true, 'unknown'],
  ];
  for (const [handler, verdict] of cases) {
    client.onReobserve(handler);
    t.same(parse((await ask()).body), { v: 1, nonce: 'n1', verdict });
  }
});

t.test('close ends the handlers, and leaves a borrowed transport open', async (t) => {
  const { bus, client, ask } = start();
  client.onReobserve(() => 'healthy');
  await client.close();
  t.match(await ask(), { kind: 'unsent' });
  await t.rejects(client.diagnose(CRASH), /closed/);
  t.equal(bus.status().ready, true);
});
