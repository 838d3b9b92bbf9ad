import t from 'tap';
import { API, BARE_API, running } from './harness.js';

const MINUTE = 60;
const crashLoop = (defaults) => running(BARE_API, defaults).set('api', { livesMs: 0 }).exit('api');
const gaps = (times) => times.slice(1).map((time, index) => time - times[index]);

t.test('the first restart is immediate, the next wait 1s and 4s, and the cap pages once', async (t) => {
  const daemon = crashLoop().run('19s');
  t.same(daemon.times('restart', 'api'), [0, 1, 5]);
  t.equal(daemon.status('api'), 'escalated: cap-reached');
  t.same(daemon.run('5h').pages(), ['api: cap-reached @5']);
});

t.test('the last backoff repeats until maxSteps, which ends as the cap does', async (t) => {
  const daemon = crashLoop('caps: { max: 100 }').run('90s');
  t.same(gaps(daemon.times('restart', 'api')), [1, 4, 16, 16, 16, 15, 17]);
  t.same(daemon.pages(), ['api: max-steps @53']);
});

t.test(
  'what still serves gets one more try when the window has room, at intervals that double to an hour',
  async (t) => {
    const daemon = running(API).set('api', { verdict: 'unhealthy' }).diagnose('api', 'crash').run('5h');
    const retries = daemon.times('restart', 'api').slice(3);
    t.equal(retries[0], 10 * MINUTE);
    t.same(
      gaps(retries).map((gap) => gap / MINUTE),
      [20, 40, 60, 60, 60],
    );
    t.same(daemon.pages(), ['api: cap-reached @98']);
  },
);

t.test('a trial that works resolves the page', async (t) => {
  const daemon = crashLoop().run('1m').set('api', { livesMs: Infinity }).run('10m');
  t.same(daemon.pages(), ['api: cap-reached @5', 'api: resolved @66']);
});

t.test('with caps.retry false only a person gets it going, and a reset pages again at the cap', async (t) => {
  const daemon = crashLoop('caps: { retry: false }').runTo('14m');
  t.same(daemon.times('restart', 'api'), [0, 1, 5]);
  daemon.command('reset', 'api');
  t.same(daemon.run('1m').times('restart', 'api').slice(3), [840, 841, 845]);
  t.same(daemon.pages(), ['api: cap-reached @5', 'api: cap-reached @845']);
});

t.test('the window slides', async (t) => {
  const daemon = running(BARE_API, 'caps: { retry: false }');
  for (const time of ['0m', '4m', '8m', '11m', '12m']) daemon.runTo(time).exit('api');
  t.same(daemon.run('1m').times('restart', 'api'), [0, 4 * MINUTE, 8 * MINUTE, 11 * MINUTE]);
  t.equal(daemon.status('api'), 'escalated: cap-reached');
});

t.test('a loop that begins after a day of health is capped like any other', async (t) => {
  const daemon = running(BARE_API).run('1d').set('api', { livesMs: 0 }).exit('api').run('1m');
  t.same(gaps(daemon.times('restart', 'api')), [1, 4, 15, 15, 15]);
});

const UNDISTURBED = [0, 1, 5, 20, 35, 50, 65, 81, 101, 126, 158];

for (const [event, happen, times] of [
  ['kill -9', (daemon) => daemon.kill().start(), UNDISTURBED],
  ['a reload', (daemon) => daemon.reload(BARE_API), UNDISTURBED],
  ['a jump of the wall clock', (daemon) => (daemon.wallOffsetMs += 86_400_000), UNDISTURBED],
  ['a reboot, which earns one trial at once', (daemon) => daemon.reboot(), [0, 1, 5, 20, 35, 50, 60, 75, 93, 117, 146]],
  ['a clean restart, which does too', (daemon) => daemon.shutDown().start(), [0, 1, 5, 20, 35, 50, 120, 150]],
]) {
  t.test(`the cap and the spacing of trials survive ${event}`, async (t) => {
    const daemon = crashLoop().run('1m');
    happen(daemon);
    t.same(daemon.runTo('3m').times('restart', 'api'), times);
    t.same(daemon.pages(), ['api: cap-reached @5']);
  });
}

t.test('taking a target out and putting it back refills nothing', async (t) => {
  const daemon = crashLoop().run('1m').reload([]).run('1m').reload(BARE_API).runTo('3m');
  t.same(daemon.times('restart', 'api'), [0, 1, 5, 20, 35, 50, 120, 150]);
});

t.test('false reports use up their own budget, and a real exit is still restarted at once', async (t) => {
  const daemon = running(API).set('api', { verdict: 'unhealthy' }).diagnose('api', 'crash').runTo('3m');
  t.same(daemon.times('restart', 'api'), [0, 32, 67]);
  t.equal(daemon.status('api'), 'escalated: cap-reached');
  t.same(daemon.exit('api').times('restart', 'api').slice(3), [180]);
});

t.test("a person's restarts spend no budget, and carry their name", async (t) => {
  const daemon = running(BARE_API);
  for (let count = 0; count < 5; count++) t.equal(daemon.run('10s').command('restart', 'api'), null);
  t.match(daemon.run('10s').incident('api').attempts, [{ actor: 'operator', outcome: 'healthy' }]);
  daemon.set('api', { livesMs: 0 }).exit('api').run('30s');
  t.same(daemon.times('restart', 'api').slice(5), [60, 61, 65, 80]);
});

t.test('each generation earns a fresh restart budget once', async (t) => {
  const daemon = crashLoop('caps: { retry: false }').runTo('1m');
  t.same(daemon.set('api', { declared: 'g2' }).reload().runTo('2m').times('restart', 'api').length, 6);
  t.same(daemon.set('api', { declared: 'g1' }).reload().runTo('3m').times('restart', 'api').length, 6);
});

t.test('a step gives way to the next after `tries` failures, and the last repeats', async (t) => {
  const climb = (defaults) => {
    const daemon = running(API, `routes: { crash: [restart, redeploy] }, ${defaults}`);
    daemon.set('api', { verdict: 'unhealthy' }).diagnose('api', 'crash').run('9m');
    return daemon.orders.map(({ verb }) => verb);
  };
  t.same(climb('tries: 1').slice(0, 4), ['restart', 'redeploy', 'redeploy', 'redeploy']);
  t.same(climb('tries: 2').slice(0, 5), ['restart', 'restart', 'redeploy', 'redeploy', 'redeploy']);
});

t.test('a route that ends in a page does not repeat its last action', async (t) => {
  const daemon = running(API, 'routes: { crash: [restart, page] }').set('api', { verdict: 'unhealthy' });
  t.same(daemon.diagnose('api', 'crash').run('1h').log(), ['restart api @0']);
  t.same(daemon.pages(), ['api: routed-to-page @31']);
});

t.test('a target that recovered while the daemon was away is not paged as down', async (t) => {
  t.same(running(API).exit('api').kill().run('20m').start().run('1m').pages(), []);
  t.same(running(API).exit('api').suspend('20m').run('1m').pages(), []);
});

t.test('a reset after a long outage does not page the person who made it', async (t) => {
  const daemon = running(API).set('api', { livesMs: 0 }).exit('api').runTo('1h').set('api', { livesMs: Infinity });
  daemon.command('reset', 'api');
  t.same(daemon.run('1m').pages(), ['api: cap-reached @5', 'api: resolved @3601']);
});

t.test('a trial keeps its distance from the last start, though the window has room sooner', async (t) => {
  const daemon = running(BARE_API, 'caps: { max: 2, window: 1m }, backoff: [10s]').exit('api').runTo('59s');
  daemon.set('api', { livesMs: 0 }).exit('api').runTo('75s');
  t.same(daemon.times('restart', 'api'), [0, 59, 74]);
});

t.test('a target that was out while state was damaged comes back with no fresh budget', async (t) => {
  const other = 'other: { process: { command: serve } }';
  for (const lose of [[], ['targets']]) {
    const daemon = running([BARE_API, other]).reload(other).kill({ lose }).start({ damage: 'entries are missing' });
    daemon.run('1m').reload([BARE_API, other]).set('api', { livesMs: 0 }).exit('api').runTo('100s');
    t.same(daemon.times('restart', 'api'), [60, 75, 90], 'trials only');
  }
});
