import { getEventListeners } from 'node:events';
import t from 'tap';
import { startNats } from '../rigs/nats.js';
import { until } from '../rigs/until.js';
import { parse, peerOf, startBus } from './harness.js';

t.jobs = 4;

const PAGE = 'remedyd.page.main';
const never = () => new AbortController().signal;

t.test('a page is stored once, even if its stream was deleted', async (t) => {
  const server = await startNats(t);
  if (!server) return;
  const peer = await peerOf(server);
  const { bus, ready } = startBus(t, server.url);
  await ready();
  for (const id of ['p1', 'p1', 'p2']) await bus.publish(PAGE, { id }, id);
  t.equal(await peer.count('REMEDYD_EVENTS'), 2);
  t.equal((await peer.streams.info('REMEDYD_EVENTS')).config.duplicate_window, 24 * 3600e9);
  await peer.streams.delete('REMEDYD_EVENTS');
  await bus.publish(PAGE, {}, 'p3');
  t.equal(await peer.count('REMEDYD_EVENTS'), 1);
  await t.rejects(bus.publish(PAGE, { big: 'x'.repeat(2 ** 21) }, 'p4'), /max_payload/);
});

t.test('while the server is away, publish and request fail, and the newest announcements wait', async (t) => {
  const server = await startNats(t);
  if (!server) return;
  await server.stop();
  const { bus, unready, ready } = startBus(t, server.url);
  await unready(/refused/);
  await t.rejects(bus.publish(PAGE, {}, 'p1'), /cannot connect to NATS at 127\.0\.0\.1/);
  t.match(await bus.request('remedyd.act.x', {}, never()), { kind: 'unsent', detail: /cannot connect/ });
  for (let n = 0; n < 1200; n++) bus.announce('remedyd.event.main.acting', { n }, `e${n}`);
  await server.start();
  await ready();
  const peer = await peerOf(server);
  await until(async () => (await peer.count('REMEDYD_EVENTS')) === 1000);
  const oldest = await peer.streams.getMessage('REMEDYD_EVENTS', { seq: 1 });
  t.same([oldest.json(), oldest.header.get('Nats-Msg-Id')], [{ n: 200 }, 'e200']);
});

t.test('close sends what was announced just before it', async (t) => {
  const server = await startNats(t);
  if (!server) return;
  const rejected = await (await peerOf(server)).watch('remedyd.rejected.main');
  const { bus, ready } = startBus(t, server.url);
  await ready();
  bus.announce('remedyd.rejected.main', { reason: 'malformed' });
  await bus.close();
  await until(() => rejected.length > 0);
  t.same(rejected[0].json(), { reason: 'malformed' });
  t.match(bus.status(), { ready: false, detail: /closed/ });
  await t.rejects(bus.publish(PAGE, {}), /closed/);
});

t.test('a request ends in a reply, unsent or silent, and leaves nothing behind', async (t) => {
  const server = await startNats(t);
  if (!server) return;
  const peer = await peerOf(server);
  const { bus, ready } = startBus(t, server.url);
  await ready();
  const signal = never();
  t.same(await bus.request('nobody', {}, signal), { kind: 'unsent', detail: 'nobody listens on nobody' });
  peer.nats.subscribe('echo', { callback: (_, message) => message.respond(message.data) });
  const unanswered = await peer.watch('mute');
  t.same(parse((await bus.request('echo', { n: 1 }, signal)).body), { n: 1 });
  t.match(parse((await bus.request(PAGE, {}, signal)).body), { stream: 'REMEDYD_EVENTS' }, 'a PubAck is a reply');
  t.same(getEventListeners(signal, 'abort'), []);

  const abort = new AbortController();
  const answer = bus.request('mute', {}, abort.signal);
  await until(() => unanswered.length > 0);
  abort.abort();
  t.same(await answer, { kind: 'silent' });
  await bus.request('echo', {}, signal);
  await t.rejects(peer.nats.request(unanswered[0].reply), { code: '503' }, 'its inbox is gone');
  t.match(await bus.request('echo', {}, abort.signal), { kind: 'unsent' });
});

t.test('a handler survives its own failure and a reconnect, until it is ended', async (t) => {
  const server = await startNats(t);
  if (!server) return;
  const { bus, ready, unready, warnings } = startBus(t, server.url);
  const stop = bus.serve('double', async (body) => ({ n: 2 * parse(body).n }));
  await ready();
  await server.stop();
  await unready(/NATS/);
  await server.start();
  await ready();
  const { nats } = await peerOf(server);
  nats.publish('double', 'not JSON');
  t.same((await nats.request('double', '{"n":2}', { timeout: 30_000 })).json(), { n: 4 });
  t.match(warnings().at(-1), /a message on double could not be handled/);
  stop();
  await bus.request('nobody', {}, never());
  await t.rejects(nats.request('double', '{}'), { code: '503' });
});

for (const jetstream of [true, false]) {
  t.test(`a forbidden subject is named, ${jetstream ? 'with' : 'without'} JetStream`, async (t) => {
    const permissions = '{ publish: { deny: ["remedyd.page.*", "remedyd.act.*", "remedyd.presence.*"] } }';
    const config = `authorization { users: [{ user: a, password: b, permissions: ${permissions} }] }`;
    const server = await startNats(t, { jetstream, config });
    if (!server) return;
    const { bus, ready } = startBus(t, server.url, { user: 'a', password: 'b' });
    await ready();
    await t.rejects(bus.publish(PAGE, {}, 'p1'), /may not publish to remedyd\.page\.main/);
    t.match(await bus.request('remedyd.act.x', {}, never()), { kind: 'unsent', detail: /may not publish/ });
  });
}
