import { spawn } from 'node:child_process';
import { once } from 'node:events';
import t from 'tap';
import { startNats } from '../rigs/nats.js';
import { until } from '../rigs/until.js';
import { peerOf, startBus, SUBJECT } from './harness.js';

t.jobs = 4;

const RIVAL = /another daemon named main/;

/** A bus in a process of its own, which can be killed or frozen. It resolves once that bus is ready. */
async function spawnHolder(t, url) {
  const script = `
    import { startBus } from ${JSON.stringify(new URL('harness.js', import.meta.url).href)};
    await startBus({ teardown() {} }, ${JSON.stringify(url)}).ready();
    console.log('ready');`;
  const child = spawn(process.execPath, ['--input-type=module', '-e', script], { stdio: ['ignore', 'pipe', 2] });
  t.teardown(() => void child.kill('SIGKILL'));
  await once(child.stdout, 'data');
  return child;
}

for (const jetstream of [true, false]) {
  t.test(`a second daemon waits for the first to go, ${jetstream ? 'with' : 'without'} JetStream`, async (t) => {
    const server = await startNats(t, { jetstream });
    if (!server) return;
    const { nats } = await peerOf(server);
    const first = startBus(t, server.url);
    await first.ready();
    const second = startBus(t, server.url);
    await second.unready(RIVAL);
    await startBus(t, server.url, { name: 'other' }).ready();
    for (let n = 1; n <= 20; n++) nats.publish(SUBJECT, JSON.stringify({ n }));
    await first.intake.has(20);
    t.equal(first.intake.deliveries.length, 20);
    await first.bus.close();
    await second.ready();
    nats.publish(SUBJECT, '{"n":21}');
    await second.intake.has(21);
    t.same(second.intake.numbers(), [21]);
    t.equal(second.warnings().filter((line) => RIVAL.test(line)).length, 1);
  });
}

t.test('daemons that start together settle on one', async (t) => {
  const server = await startNats(t);
  if (!server) return;
  for (let round = 0; round < 3; round++) {
    const buses = [1, 2, 3].map(() => startBus(t, server.url).bus);
    const count = (matches) => buses.filter((bus) => matches(bus.status())).length;
    await until(() => count(({ ready, detail }) => ready || RIVAL.test(detail)) === 3);
    t.equal(
      count(({ ready }) => ready),
      1,
    );
    await Promise.all(buses.map((bus) => bus.close()));
  }
});

t.test('the holder keeps its place through a server restart', async (t) => {
  const server = await startNats(t);
  if (!server) return;
  const first = startBus(t, server.url);
  await first.ready();
  const second = startBus(t, server.url);
  await second.unready(RIVAL);
  await server.stop();
  await Promise.all([first.unready(/connect/), second.unready(/connect/)]);
  await server.start();
  await first.ready();
  await second.unready(RIVAL);
  t.notOk(first.warnings().some((line) => RIVAL.test(line)));
});

t.test('a daemon that follows a killed one meets no rival', async (t) => {
  const server = await startNats(t);
  if (!server) return;
  const holder = await spawnHolder(t, server.url);
  holder.kill('SIGKILL');
  await once(holder, 'exit');
  const next = startBus(t, server.url);
  await next.ready();
  t.same(next.warnings(), []);
});

t.test('a frozen holder is replaced, and gets its place back when it wakes', async (t) => {
  const server = await startNats(t);
  if (!server) return;
  const holder = await spawnHolder(t, server.url);
  const second = startBus(t, server.url);
  await second.unready(RIVAL);
  holder.kill('SIGSTOP');
  await second.ready();
  holder.kill('SIGCONT');
  await t.resolves(second.unready(RIVAL));
});

t.test('somebody who only watches the subject is no rival', async (t) => {
  const server = await startNats(t);
  if (!server) return;
  await (await peerOf(server)).watch('remedyd.>');
  const { ready, warnings } = startBus(t, server.url);
  await ready();
  t.same(warnings(), []);
});
