import t from 'tap';
import { Window } from '../../dist/bus/nats/window.js';
import { startNats } from '../rigs/nats.js';
import { until } from '../rigs/until.js';
import { peerOf, recordingIntake, startBus, SUBJECT } from './harness.js';

t.jobs = 6;

const savedUpTo = (intake, sequence) => until(() => intake.cursor()?.sequence === sequence);

t.test('what was published while the daemon was down arrives once, in order', async (t) => {
  const server = await startNats(t);
  if (!server) return;
  const peer = await peerOf(server);
  const first = startBus(t, server.url);
  await first.ready();
  const { config } = await peer.streams.info('REMEDYD');
  t.same(config.subjects, ['remedyd.diagnosis.*']);
  t.ok(config.max_bytes > 0 && config.max_age > 0, 'the stream is bounded');
  const before = Date.now();
  await peer.store(1);
  await first.intake.has(1);
  t.ok(first.intake.deliveries[0].storedAtMs >= before && first.intake.deliveries[0].storedAtMs <= Date.now());
  await first.bus.close();
  await peer.store(2);
  await peer.store(99, 'remedyd.diagnosis.other');
  await peer.store(3);
  const second = startBus(t, server.url);
  await second.intake.has(3);
  t.same(second.intake.numbers(), [2, 3]);
  t.same([...first.warnings(), ...second.warnings()], []);
});

t.test('messages are handed over without waiting for each other, up to a bound', async (t) => {
  const server = await startNats(t);
  if (!server) return;
  const peer = await peerOf(server);
  const { intake, ready } = startBus(t, server.url);
  let release;
  const held = new Promise((resolve) => (release = resolve));
  intake.answer = () => held;
  await ready();
  const numbers = Array.from({ length: 1000 }, (_, n) => n);
  const consumer = () => peer.consumers.info('REMEDYD', 'remedyd-main');
  await peer.store(0);
  await until(async () => (await consumer()).num_redelivered > 0);
  await Promise.all(numbers.slice(1).map((n) => peer.store(n)));
  await intake.has(200);
  t.same(intake.numbers().slice(0, 2), [0, 1], 'a redelivery of what is still being stored is not handed over');
  t.ok((await consumer()).num_pending > 700, 'little is pulled while nothing is answered');
  release(true);
  await intake.has(999);
  t.same([...new Set(intake.numbers())], numbers);
  await savedUpTo(intake, 1000);
});

t.test('the window grows with the answers, and is bounded in bytes', async (t) => {
  const window = new Window();
  t.equal(window.room(), 256);
  for (let n = 0; n < 100_000; n++) {
    window.hold(100);
    window.release(100);
  }
  t.ok(window.room() > 256);
  window.hold(8 * 2 ** 20);
  t.equal(window.room(), 0);
});

t.test('a message that is not stored comes again with the same key', async (t) => {
  const server = await startNats(t);
  if (!server) return;
  const peer = await peerOf(server);
  const { intake, ready } = startBus(t, server.url);
  const answers = [async () => false, () => Promise.reject(new Error('disk full'))];
  intake.answer = () => answers.shift()?.() ?? Promise.resolve(true);
  await ready();
  await peer.store(1);
  await savedUpTo(intake, 1);
  t.same(intake.numbers(), [1, 1, 1]);
  t.equal(new Set(intake.deliveries.map(({ key }) => key)).size, 1);
});

t.test('what a daemon took and never acknowledged goes to the next, also after a server restart', async (t) => {
  const server = await startNats(t);
  if (!server) return;
  const first = startBus(t, server.url);
  first.intake.answer = () => new Promise(() => {});
  await first.ready();
  await (await peerOf(server)).store(1);
  await first.intake.has(1);
  await first.bus.close();
  await server.start();
  const second = startBus(t, server.url);
  await second.intake.has(1);
  t.equal(second.intake.deliveries[0].key, first.intake.deliveries[0].key);
});

t.test('a deleted consumer is rebuilt from the cursor', async (t) => {
  const server = await startNats(t);
  if (!server) return;
  const peer = await peerOf(server);
  const { intake, ready, warnings } = startBus(t, server.url);
  await ready();
  await peer.store(1);
  await savedUpTo(intake, 1);
  await peer.consumers.delete('REMEDYD', 'remedyd-main');
  await peer.store(2);
  await until(() => warnings().length > 0);
  await intake.has(2);
  await ready();
  t.same(intake.numbers(), [1, 2]);
  t.match(warnings()[0], /consumer remedyd-main/);
});

t.test('the cursor holds through server restarts and changes to the stream', async (t) => {
  const server = await startNats(t);
  if (!server) return;
  const first = startBus(t, server.url);
  await first.ready();
  await (await peerOf(server)).store(1);
  await savedUpTo(first.intake, 1);
  await first.bus.close();
  await server.start();
  await (await peerOf(server)).streams.update('REMEDYD', { max_msgs: 5000 });
  await server.start();
  const peer = await peerOf(server);
  await peer.consumers.delete('REMEDYD', 'remedyd-main');
  await peer.store(2);
  const second = startBus(t, server.url, { intake: recordingIntake(first.intake.cursor()) });
  await second.intake.has(2);
  t.same(second.intake.numbers(), [2]);
});

t.test('a server that comes back empty gets both streams again, and no key is used twice', async (t) => {
  const server = await startNats(t);
  if (!server) return;
  const { intake, ready, unready } = startBus(t, server.url);
  await ready();
  await (await peerOf(server)).store(1);
  await savedUpTo(intake, 1);
  await server.stop();
  await unready(/NATS/);
  await server.start({ wipe: true });
  await ready();
  const peer = await peerOf(server);
  t.same(await peer.streams.names().next(), ['REMEDYD', 'REMEDYD_EVENTS']);
  await peer.store(2);
  await intake.has(2);
  t.same(intake.numbers(), [1, 2]);
  t.not(intake.deliveries[0].key, intake.deliveries[1].key);
});

t.test('a stream that was deleted and made again is read from its start', async (t) => {
  const server = await startNats(t);
  if (!server) return;
  const peer = await peerOf(server);
  const { intake, ready } = startBus(t, server.url);
  await ready();
  await peer.store(1);
  await savedUpTo(intake, 1);
  await peer.streams.delete('REMEDYD');
  await peer.streams.add({ name: 'REMEDYD', subjects: ['remedyd.diagnosis.*'] });
  await peer.store(2);
  await peer.store(3);
  await intake.has(3);
  t.same(intake.numbers(), [1, 2, 3]);
});

t.test('without JetStream a plain subscription serves, until JetStream appears', async (t) => {
  const server = await startNats(t, { jetstream: false });
  if (!server) return;
  const peer = await peerOf(server);
  const everything = await peer.watch('>');
  const { bus, intake, ready, unready, warnings } = startBus(t, server.url);
  await ready();
  peer.nats.publish(SUBJECT, '{"n":1}');
  await intake.has(1);
  t.match(intake.deliveries, [{ key: null, storedAtMs: null }]);
  await bus.publish('remedyd.page.main', {}, 'p1');
  await until(() => everything.some(({ subject }) => subject === 'remedyd.page.main'));
  await peer.nats.close();
  for (const jetstream of [false, true]) {
    await server.stop();
    await unready(/NATS/);
    await server.start({ jetstream });
    await ready();
  }
  t.equal(warnings().filter((line) => /no JetStream/.test(line)).length, 1);
  await (await peerOf(server)).store(2);
  await intake.has(2);
  t.type(intake.deliveries[1].key, 'string');
});

t.test('an account without JetStream is treated like a server without it', async (t) => {
  const server = await startNats(t, { config: 'accounts { A { users [{ user: a, password: b }] } }' });
  if (!server) return;
  const { bus, ready } = startBus(t, server.url, { user: 'a', password: 'b' });
  await ready();
  t.match(bus.status().detail, /plain subscription/);
});
