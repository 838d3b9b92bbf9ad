import t from 'tap';
import { API, BARE_API, running } from './harness.js';

/** The restart has its effect at 2s and is heard of at 4s, so it is verified at 5s. */
const slowRestart = () =>
  running(API).set('api', { verdict: 'healthy', leadMs: 2000, lagMs: 2000 }).diagnose('api', 'crash');

for (const [phase, time] of [
  ['before the action had its effect', '1s'],
  ['before the result was heard', '3s'],
  ['during the verification', '4.5s'],
  ['during the watch', '1m'],
]) {
  t.test(`killed ${phase}, the attempt counts and is verified, not repeated`, async (t) => {
    const daemon = slowRestart().runTo(time).kill().run('10s').start().runTo('2m');
    t.same(daemon.log(), ['restart api @0']);
    t.match(daemon.incident('api'), { id: '1', state: 'watching', attempts: [{ outcome: 'healthy' }] });
    t.same(daemon.target('api').budgets.restart, [0]);
    t.equal(daemon.runTo('31m').status('api'), 'resolved: held');
    t.same(daemon.pages(), []);
  });
}

t.test('killed during a backoff, it waits out the rest', async (t) => {
  const daemon = running(BARE_API).set('api', { livesMs: 0 }).exit('api').runTo('2s').kill().run('1s').start();
  t.same(daemon.runTo('30s').times('restart', 'api'), [0, 1, 5, 20]);
});

t.test('killed before a respawn had its effect, the next attempt follows', async (t) => {
  const daemon = running(BARE_API).set('api', { leadMs: 500 }).exit('api').kill().start().run('1m');
  t.match(daemon.incident('api').attempts, [{ outcome: 'failed' }, { outcome: 'healthy' }]);
});

t.test('a child that died while the daemon was away is an exit, and a live one is adopted', async (t) => {
  const daemon = running([API, 'web: { process: { command: serve } }']).kill().exit('api').run('1m').start();
  t.same(daemon.run('1m').log(), ['restart api @60']);
});

t.test('after a reboot or a clean stop, children start with no incident', async (t) => {
  for (const daemon of [running(API).reboot(), running(API).shutDown().start()]) {
    t.equal(daemon.run('1m').times('start', 'api').length, 1);
    t.equal(daemon.incident('api'), undefined);
  }
});

t.test('what a person stopped stays stopped and quiet, until they start it', async (t) => {
  const daemon = running(API);
  daemon.command('stop', 'api');
  daemon.diagnose('api', 'crash').run('20m').kill().start().reboot().set('api', { declared: 'g2' }).reload();
  t.same([daemon.runTo('1h').log(), daemon.pages()], [['stop api @0'], []]);
  daemon.command('start', 'api');
  t.ok(daemon.run('1m').service('api').alive);
  t.equal(daemon.orders.length, 2);
});

t.test('a stop during a backoff ends the loop', async (t) => {
  const daemon = running(BARE_API).set('api', { livesMs: 0 }).exit('api').runTo('2s');
  daemon.command('stop', 'api');
  t.same([daemon.run('1h').times('restart', 'api'), daemon.pages()], [[0, 1], []]);
});

t.test('a suspended daemon looks afresh before it fails an attempt', async (t) => {
  const daemon = running(API).set('api', { verdict: 'unhealthy' }).diagnose('api', 'crash').run('2s');
  t.equal(daemon.set('api', { verdict: 'healthy' }).suspend('1h').status('api'), 'watching: healthy');
});

t.test('while state cannot be written, dead children restart as ever and other actions wait', async (t) => {
  const daemon = running([API, 'web: { process: { command: serve } }']).failDisk();
  daemon.set('api', { verdict: 'unhealthy' }).diagnose('api', 'crash').set('web', { livesMs: 0 }).exit('web');
  t.same(
    daemon.runTo('1m').log(),
    [0, 1, 5, 20, 35, 50].map((time) => `restart web @${time}`),
  );
  t.equal(daemon.status('api'), 'waiting: state-unwritable');
  t.equal(daemon.command('restart', 'api'), 'state-unwritable');
  t.same(daemon.mendDisk().times('restart', 'api'), [60]);
  t.same(daemon.pages(), ['remedyd: state-unwritable @0', 'web: cap-reached @5', 'remedyd: resolved @60']);
});

const damaged = () =>
  running(BARE_API)
    .kill({ lose: ['targets', 'incidents', 'ledger'] })
    .start({ damage: 'the journal is unreadable' });

t.test('after damage every budget counts as spent for one window, through further restarts', async (t) => {
  const daemon = damaged().run('1m').set('api', { verdict: 'unhealthy' }).diagnose('api', 'crash');
  t.same(daemon.kill().start().runTo('10m10s').log(), ['restart api @600']);
  t.same(daemon.pages().slice(0, 3), ['remedyd: state-damaged @0', 'api: cap-reached @60', 'remedyd: resolved @600']);
});

t.test('after damage a child that dies gets trials, and no quick restarts', async (t) => {
  const daemon = damaged().run('1m').set('api', { livesMs: 0 }).exit('api').kill().start().runTo('100s');
  t.same(daemon.times('restart', 'api'), [60, 75, 90]);
});

t.test('children that were stopped while nothing could be written start again', async (t) => {
  const daemon = running(BARE_API).kill();
  daemon.machine.powerOff();
  t.same(daemon.start({ damage: 'changes were lost' }).log(), ['start api @0']);
});

t.test('a person can vouch for damaged state', async (t) => {
  const daemon = damaged().run('1m').set('api', { verdict: 'unhealthy' }).diagnose('api', 'crash').run('1m');
  daemon.command('reset', 'remedyd');
  t.same(daemon.log(), ['restart api @120']);
});

t.test('a target that was dead when it was removed is not restarted unseen when it is declared again', async (t) => {
  const db = 'db: { exec: { restart: restart-db, status: db-status } }';
  const daemon = running([BARE_API, db]);
  const dead = { kind: 'observed', target: 'db', by: 'exec', startedAt: 0, observation: { state: 'dead' } };
  daemon.send(dead).send(dead).reload(BARE_API).run('1h');
  t.same(daemon.reload([BARE_API, db]).run('1m').log(), ['restart db @0']);
});
