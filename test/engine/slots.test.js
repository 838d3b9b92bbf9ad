import t from 'tap';
import { running } from './harness.js';

const replica = () =>
  running(
    'api: { process: { command: serve }, probe: { tcp: 80 }, group: web }',
    '',
    'nats: { url: "127.0.0.1:1" }\ngroups: { web: { maxDisrupted: 1 } }',
  );

t.test('a slot is taken before a restart, and freed only by a verified recovery', async (t) => {
  const daemon = replica().set('api', { sick: true }).run('15m');
  t.same([[...daemon.fleet.slots], daemon.fleet.charged], [['api'], daemon.log().length]);
  t.equal(daemon.kill().start().run('1s').fleet.slots.size, 1);
  t.equal(daemon.set('api', { sick: false }).run('1m').fleet.slots.size, 0);
});

t.test('with no slot a running replica is left alone, and says why; it goes once there is one', async (t) => {
  for (const refusal of ['group-full', 'fleet-unreachable']) {
    const daemon = replica();
    daemon.fleet.refusal = refusal;
    daemon.set('api', { hung: true }).run('2m');
    t.same(
      [daemon.log(), daemon.status('api'), daemon.incident('api').timeline.length],
      [[], `waiting: ${refusal}`, 3],
    );
    daemon.fleet.refusal = null;
    t.same(
      [daemon.run('10s').log().length, daemon.status('api'), daemon.fleet.slots.size],
      [1, 'watching: healthy', 0],
    );
  }
});

t.test('a dead child needs no slot, but takes one up until it is back', async (t) => {
  const daemon = replica();
  daemon.fleet.refusal = 'fleet-unreachable';
  t.same([daemon.exit('api').log(), daemon.fleet.slots.size], [['restart api @0'], 1]);
  t.equal(daemon.run('5s').fleet.slots.size, 0);
});

t.test('a slot that turns out not to be needed is given back', async (t) => {
  const daemon = replica();
  daemon.fleet.refusal = 'group-full';
  daemon.set('api', { verdict: 'unhealthy' }).diagnose('api', 'crash').run('3s').set('api', { verdict: 'healthy' });
  daemon.fleet.refusal = null;
  t.same([daemon.run('5s').log(), daemon.status('api'), daemon.fleet.slots.size], [[], 'resolved: stale', 0]);
});

t.test("a person's restart waits for a full group, but not for a cluster that is away", async (t) => {
  const daemon = replica();
  daemon.fleet.refusal = 'group-full';
  daemon.command('restart', 'api');
  t.same(daemon.run('10s').log(), []);
  daemon.fleet.refusal = 'fleet-unreachable';
  t.same([daemon.run('5s').log().length, daemon.fleet.charged], [1, 0]);
});

t.test('a refusal is forgotten with the trouble that met it', async (t) => {
  const refusedOnce = (refusal) => {
    const daemon = replica();
    daemon.fleet.refusal = refusal;
    daemon.set('api', { hung: true }).run('1m').set('api', { hung: false }).run('1h');
    return daemon;
  };
  const capped = refusedOnce('group-cap');
  const pages = capped.pages();
  capped.fleet.refusal = null;
  t.same(capped.set('api', { hung: true }).run('1m').pages(), pages, 'a cap of long ago pages nobody');

  const cutOff = refusedOnce('fleet-unreachable');
  cutOff.fleet.refusal = 'group-full';
  cutOff.command('restart', 'api');
  t.same(cutOff.run('1m').log(), [], 'an outage of long ago lets nobody past a full group');
});
