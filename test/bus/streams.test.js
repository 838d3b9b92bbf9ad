import t from 'tap';
import { startNats } from '../rigs/nats.js';
import { until } from '../rigs/until.js';
import { peerOf, startBus } from './harness.js';

t.jobs = 4;

for (const retention of ['limits', 'workqueue']) {
  t.test(`a configured ${retention} stream is waited for, and never created or changed`, async (t) => {
    const server = await startNats(t);
    if (!server) return;
    const peer = await peerOf(server);
    const { intake, unready, warnings } = startBus(t, server.url, { stream: 'ORCH', subject: 'orch.health.*' });
    await unready(/stream ORCH does not exist/);
    t.same(await peer.streams.names().next(), ['REMEDYD_EVENTS']);
    const { config } = await peer.streams.add({ name: 'ORCH', subjects: ['orch.>'], retention });
    await peer.store(99, 'orch.jobs');
    await peer.store(1, 'orch.health.api');
    await until(() => intake.cursor()?.sequence === 2);
    t.equal(warnings().length, 1);
    await peer.consumers.delete('ORCH', 'remedyd-main');
    await peer.store(2, 'orch.health.api');
    await intake.has(2);
    t.same(intake.numbers(), [1, 2]);
    t.same((await peer.streams.info('ORCH')).config, config);
  });
}

t.test('a configured stream that lacks the subject is named', async (t) => {
  const server = await startNats(t);
  if (!server) return;
  await (await peerOf(server)).streams.add({ name: 'ORCH', subjects: ['orch.>'] });
  const { bus, unready } = startBus(t, server.url, { stream: 'ORCH' });
  await unready(/ORCH/);
  t.equal(
    bus.status().detail,
    'cannot take diagnoses on remedyd.diagnosis.main: stream ORCH does not hold that subject',
  );
});

t.test("somebody's stream that captures all our subjects is used", async (t) => {
  const server = await startNats(t);
  if (!server) return;
  const peer = await peerOf(server);
  await peer.streams.add({ name: 'ALL', subjects: ['remedyd.>'] });
  await peer.store(1);
  const { bus, intake, warnings } = startBus(t, server.url);
  await intake.has(1);
  await bus.publish('remedyd.page.main', {}, 'p1');
  t.same(await peer.streams.names().next(), ['ALL']);
  t.same(warnings(), []);
});

t.test("our streams leave out the subjects that somebody's stream has", async (t) => {
  const server = await startNats(t);
  if (!server) return;
  const peer = await peerOf(server);
  await peer.streams.add({ name: 'THEIRS', subjects: ['remedyd.diagnosis.other', 'remedyd.page.*'] });
  await startBus(t, server.url).ready();
  t.same((await peer.streams.info('REMEDYD')).config.subjects, ['remedyd.diagnosis.main']);
  t.same((await peer.streams.info('REMEDYD_EVENTS')).config.subjects, ['remedyd.event.main.*']);
});

t.test('an existing REMEDYD keeps its configuration', async (t) => {
  const server = await startNats(t);
  if (!server) return;
  const peer = await peerOf(server);
  const { config } = await peer.streams.add({ name: 'REMEDYD', subjects: ['remedyd.diagnosis.>'], storage: 'memory' });
  await startBus(t, server.url).ready();
  t.same((await peer.streams.info('REMEDYD')).config, config);
});

t.test('a changed subject takes effect on the consumer, and replays nothing', async (t) => {
  const server = await startNats(t);
  if (!server) return;
  const peer = await peerOf(server);
  const seen = [];
  for (const [n, subject] of ['orch.ill', 'ops.ill', 'orch.ill'].entries()) {
    const { bus, intake, ready } = startBus(t, server.url, { subject });
    await ready();
    await peer.store(n, subject);
    await intake.has(n);
    await bus.close();
    seen.push(intake.numbers());
  }
  t.same(seen, [[0], [1], [2]]);
  t.same((await peer.streams.info('REMEDYD')).config.subjects, ['remedyd.diagnosis.*', 'orch.ill', 'ops.ill']);
});

for (const size of ['1MB', '32MB']) {
  t.test(`both streams fit a server whose store is ${size}`, async (t) => {
    const server = await startNats(t, { config: `jetstream { max_file_store: ${size} }` });
    if (!server) return;
    const { bus, intake, ready, warnings } = startBus(t, server.url);
    await ready();
    await (await peerOf(server)).store(1);
    await intake.has(1);
    await bus.publish('remedyd.page.main', {}, 'p1');
    t.same(warnings(), []);
  });
}
