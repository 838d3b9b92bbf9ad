import t from 'tap';
import { createControllerActuator } from '../../../dist/rungs/controller/actuator.js';
import { connectTransport } from '../../../dist/bus/nats/client-transport.js';
import { connect } from '../../../dist/client/index.js';
import { startNats } from '../../rigs/nats.js';
import { until } from '../../rigs/until.js';
import { call, conformance, requestFor } from '../conformance.js';

const ACTIONS = ['restart', 'shed', 'redeploy'];
const worker = (name, timeoutMs = 600_000) => ({ name: 'worker', controller: { name, actions: ACTIONS, timeoutMs } });

t.test('the controller actuator, over NATS', async (t) => {
  const nats = await startNats(t);
  if (!nats) return;
  const bus = await connectTransport({ servers: [nats.url] }, 'test', 'remedyd.diagnosis.main');
  const client = await connect({ url: nats.url, source: 'orchestrator' });
  const raw = await nats.connect();
  t.teardown(() => Promise.all([client.close(), bus.close()]));
  const actuator = createControllerActuator({ bus, log: { debug() {} } });
  const restart = (target) => call((signal) => actuator.act(requestFor(target, 'restart'), signal));

  /** A target whose controller is the client with these handlers. */
  async function served(name, handlers, timeoutMs) {
    client.onAct(name, handlers);
    // A round trip on the client's connection, after which the server has its subscription.
    await client.diagnose({ target: 'worker', class: 'ambiguous' });
    return worker(name, timeoutMs);
  }

  async function answering(name, reply) {
    raw.subscribe(`remedyd.act.${name}`, { callback: (_error, message) => message.respond(reply) });
    await raw.flush();
    return worker(name);
  }

  await t.test('conformance', async (t) => {
    const state = { starts: 0, shed: false, hung: false };
    const start = () => void state.starts++;
    const hang = () => new Promise(() => (state.hung = true));
    const shed = { shed: () => (state.shed = true), unshed: () => (state.shed = false) };
    await conformance(t, {
      actuator,
      target: await served('good', { restart: start, redeploy: start, ...shed }),
      capabilities: ACTIONS,
      observes: false,
      instance: () => state.starts,
      isShed: () => state.shed,
      hang: async () => ({ target: await served('stuck', { restart: hang }), begun: () => state.hung }),
      faults: {
        transient: () => ({ target: worker('absent'), detail: /nobody listens on remedyd.act.absent/ }),
        permanent: async () => ({
          target: await served('unwilling', { restart: () => ({ refused: 'it is\ndraining' }) }),
          detail: /^the controller unwilling refused to restart: it is draining$/,
        }),
        uncertain: async () => ({
          target: await served('slow', { restart: () => new Promise(() => {}) }, 100),
          detail: /did not answer within 100ms/,
        }),
        unknown: async () => ({
          target: await answering('confused', '{"attempt":"another","result":"done"}'),
          detail: /answered for another attempt/,
        }),
      },
    });
  });

  await t.test('a handler that throws has failed, and a reply that is no reply is unknown', async (t) => {
    const broken = await served('broken', { restart: () => Promise.reject(new Error('no such worker')) });
    t.match(await restart(broken), { failure: 'permanent', detail: 'failed to restart: no such worker' });
    t.match(await restart(await answering('terse', 'OK')), { failure: 'unknown', detail: /not JSON/ });
    await (await raw.jetstreamManager()).streams.add({ name: 'GREEDY', subjects: ['remedyd.act.captured'] });
    t.match(await restart(worker('captured')), { failure: 'unknown', detail: /a JetStream stream takes in/ });
  });

  await t.test('an undo after the deadline asks nobody', async (t) => {
    const request = { action: 'shed', attempt: 'a', target: worker('absent'), untilMs: Date.now() - 1 };
    t.match(await call((signal) => actuator.undo(request, signal)), { failure: null });
  });

  await t.test('with NATS away nothing was sent', async (t) => {
    await nats.stop();
    await until(async () => /could not be asked: (?!nobody)/.test((await restart(worker('absent', 100))).detail));
    t.match(await restart(worker('good')), { failure: 'transient' });
  });
});
