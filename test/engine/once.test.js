import t from 'tap';
import { pinOf } from '../../dist/engine/once.js';
import { Pass } from '../../dist/engine/pass.js';
import { Simulation } from './harness.js';

const TARGETS = [
  'migrate: { process: { command: migrate, once: true } }',
  'api: { process: { command: serve }, probe: { tcp: 8080 }, dependsOn: [migrate] }',
];
const orders = (daemon) => daemon.orders.splice(0).map(({ verb, target }) => `${verb} ${target}`);
const pinned = (daemon) =>
  pinOf(new Pass(daemon.state, { now: daemon.now, targets: daemon.targets }), 'api')?.generation;

function migrated() {
  const daemon = new Simulation(TARGETS).start().run('5s').exit('migrate', 0).run('2m');
  orders(daemon);
  return daemon;
}

const released = (daemon, declared) => daemon.set('migrate', { declared }).set('api', { declared }).reload().run('5s');

t.test('a dependant waits for exit 0, however long that takes, and a reboot does not run it again', async (t) => {
  const daemon = new Simulation(TARGETS).start().run('1h');
  t.same(orders(daemon), ['start migrate']);
  t.same(orders(daemon.exit('migrate', 0).run('1m')), ['start api']);
  t.same([orders(daemon.reboot().run('1m')), daemon.pages()], [['start api'], []]);
});

t.test('a failure pages once, is not tried again, and keeps what has never run from starting', async (t) => {
  const daemon = new Simulation(TARGETS).start().run('5s').exit('migrate', 1).run('1h').reboot().run('1h');
  t.same([orders(daemon), daemon.pages()], [['start migrate'], ['migrate: once-failed @5']]);
  t.same(orders(released(daemon, 'g2').exit('migrate', 0).run('1m')), ['start migrate', 'start api']);
  t.match(daemon.pages(), { length: 2, 1: /resolved/ });
});

t.test('a release is deployed after its migration, and the old generation is looked after meanwhile', async (t) => {
  const daemon = released(migrated(), 'g2');
  t.same([orders(daemon), pinned(daemon)], [['start migrate'], 'g1']);
  t.same(orders(daemon.set('api', { hung: true }).run('1m')), ['restart api']);
  t.equal(daemon.command('restart', 'api'), null);
  t.same(orders(daemon.run('1m')), ['restart api'], "and a person's restart does not wait behind the redeploy");
  t.same([orders(daemon.exit('migrate', 0).run('1m')), pinned(daemon)], [['redeploy api'], undefined]);
});

t.test('a failed migration mutes nothing about its dependant', async (t) => {
  const daemon = released(migrated(), 'g2').exit('migrate', 1).set('api', { sick: true, failure: 'error' }).run('5m');
  t.match(daemon.pages(), [/migrate: once-failed/, /api: same-symptom/]);
  t.equal(pinned(daemon), 'g1');
});

t.test('going back from a failed release does not repeat the migration that had succeeded', async (t) => {
  const daemon = released(migrated(), 'g2').exit('migrate', 1).run('1m');
  orders(daemon);
  t.same([orders(released(daemon, 'g1').run('1h')), pinned(daemon)], [[], undefined]);
  t.match(daemon.pages(), { length: 2, 0: /once-failed/, 1: /resolved/ });
  t.same(orders(released(daemon, 'g2')), ['start migrate']);
});

t.test('a newer generation does not cut a run short, and runs after it', async (t) => {
  const daemon = released(released(migrated(), 'g2'), 'g3');
  t.same(orders(daemon), ['start migrate']);
  t.same(orders(daemon.exit('migrate', 0).run('5s')), ['start migrate']);
  t.same([orders(daemon.exit('migrate', 0).run('1m')), daemon.pages()], [['redeploy api'], []]);
});

t.test('a run that a shutdown cut short is run again', async (t) => {
  const daemon = released(migrated(), 'g2').shutDown();
  orders(daemon);
  t.same(orders(daemon.start().run('1m')), ['start migrate']);
});

t.test('restart: never pages for a hang too, and starts with the next orderly start of the daemon', async (t) => {
  const daemon = new Simulation('api: { process: { command: serve, restart: never }, probe: { tcp: 8080 } }').start();
  daemon.run('1m').set('api', { hung: true }).run('5m').exit('api').run('1h').kill().start().run('1m');
  t.same([orders(daemon), daemon.status('api')], [['start api'], 'escalated: never-restarted']);
  t.equal(daemon.pages().length, 1);
  t.same(orders(daemon.shutDown().start().run('1m')), ['start api']);
  t.match(daemon.exit('api').shutDown().start().run('1m').pages(), { length: 4, 2: /never-restarted/, 3: /resolved/ });
});
