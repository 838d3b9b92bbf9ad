import { execFileSync } from 'node:child_process';
import t from 'tap';
import { MemoryBus } from '../../dist/bus/memory.js';
import { parse, recordingIntake, SUBJECT } from './harness.js';

t.test('diagnoses wait for the intake, keep their order, and a repeated id is dropped', async (t) => {
  const bus = new MemoryBus('main');
  const intake = recordingIntake();
  const early = [bus.publish(SUBJECT, { n: 1 }, 'a'), bus.publish(SUBJECT, { n: 2 }, 'a')];
  t.equal(bus.status().ready, false);
  bus.consume(intake);
  await Promise.all([...early, bus.publish(SUBJECT, { n: 3 }), bus.publish('remedyd.diagnosis.other', { n: 4 })]);
  t.same(intake.numbers(), [1, 3]);
  t.equal(bus.status().ready, true);
});

t.test('publish resolves only once the diagnosis is stored', async (t) => {
  const bus = new MemoryBus('main');
  const intake = recordingIntake();
  intake.answer = async () => intake.deliveries.length > 1;
  bus.consume(intake);
  await bus.publish(SUBJECT, { n: 1 });
  t.same(intake.numbers(), [1, 1]);
  t.equal(intake.deliveries[0].key, intake.deliveries[1].key);
});

t.test('a request ends in a reply, unsent or silent', async (t) => {
  const bus = new MemoryBus('main');
  const abort = new AbortController();
  const stop = bus.serve('echo', async (body) => parse(body));
  bus.serve('broken', () => Promise.reject(new Error('no')));
  t.same(parse((await bus.request('echo', { n: 1 }, abort.signal)).body), { n: 1 });
  stop();
  t.match(await bus.request('echo', {}, abort.signal), { kind: 'unsent' });
  const answer = bus.request('broken', {}, abort.signal);
  abort.abort();
  t.same(await answer, { kind: 'silent' });
});

t.test('announcements reach handlers, and close releases whoever waits', async (t) => {
  const bus = new MemoryBus('main');
  const heard = new Promise((resolve) => bus.serve('event', async (body) => resolve(parse(body))));
  bus.announce('event', { n: 1 });
  t.same(await heard, { n: 1 });
  const waiting = t.rejects(bus.publish(SUBJECT, {}), /closed/);
  const answer = bus.request('event', {}, new AbortController().signal);
  await bus.close();
  await waiting;
  t.same(await answer, { kind: 'silent' });
  t.equal(bus.status().ready, false);
});

t.test('neither this bus nor the client loads the nats package', async (t) => {
  const script = `
    import { createRequire } from 'node:module';
    const here = ${JSON.stringify(import.meta.url)};
    const loaded = () => Object.keys(createRequire(here).cache).some((path) => path.includes('/node_modules/nats/'));
    for (const file of ['bus/memory.js', 'client/index.js', 'bus/nats/bus.js']) {
      await import(new URL('../../dist/' + file, here));
      console.log(String(loaded()));
    }`;
  const output = execFileSync(process.execPath, ['--input-type=module', '-e', script], { encoding: 'utf8' });
  t.equal(output, 'false\nfalse\ntrue\n');
});
