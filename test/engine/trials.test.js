import t from 'tap';
import { API, BARE_API, running } from './harness.js';

const crashLoop = (defaults) => running(BARE_API, defaults).set('api', { livesMs: 0 }).exit('api');
const starts = (daemon) => daemon.times('restart', 'api');
const gaps = (times) => times.slice(1).map((time, index) => time - times[index]);
const edit = (daemon) => daemon.send({ kind: 'change-seen', target: 'api', what: 'its files changed' });

t.test('trials wait a quarter of the time in trouble, at least 15s and at most 5m', async (t) => {
  const trials = starts(crashLoop().run('2h')).slice(2);
  for (const [index, gap] of gaps(trials).entries()) {
    t.ok(Math.abs(gap - Math.min(Math.max(trials[index] / 4, 15), 300)) <= 1, `${gap}s after ${trials[index]}s`);
  }
  t.equal(gaps(trials).at(-1), 300);
});

for (const livesMs of [0, 2000, 20_000, 50_000]) {
  t.test(`a child that always dies after ${livesMs} ms gets at most 30 starts in an hour, through kills`, async (t) => {
    const daemon = running(API).set('api', { livesMs }).exit('api');
    while (daemon.now < 3_500_000) daemon.run('37s').kill().start();
    t.ok(starts(daemon.runTo('1h')).length <= 30, `${starts(daemon)}`);
  });
}

t.test('a minute of running well starts the spacing afresh', async (t) => {
  const daemon = crashLoop().runTo('30m').set('api', { livesMs: Infinity }).runTo('40m');
  daemon.orders.length = 0;
  daemon.set('api', { livesMs: 0 }).exit('api').run('1m');
  t.same(gaps(starts(daemon)).slice(-2), [15, 15]);
});

t.test('what hangs gets trials too', async (t) => {
  const daemon = running(API).set('api', { sick: true }).runTo('5m');
  t.ok(starts(daemon).length > 3, `${starts(daemon)}`);
  t.equal(daemon.set('api', { sick: false }).run('10s').status('api'), 'watching: healthy');
});

t.test('caps.retry as a duration spaces trials evenly', async (t) => {
  t.same(starts(crashLoop('caps: { retry: 1m }').runTo('4m')), [0, 1, 5, 65, 125, 185]);
});

t.test('a known change brings the next trial forward, and the timeline says which', async (t) => {
  const daemon = edit(crashLoop().runTo('50m').set('api', { livesMs: Infinity }));
  t.equal(starts(daemon).at(-1), 3000);
  t.match(
    daemon.incident('api').timeline.findLast(({ state }) => state === 'acting'),
    {
      reason: 'known-change',
      detail: /its files changed/,
    },
  );
});

t.test('a file that never stops changing makes no loop', async (t) => {
  const daemon = crashLoop().runTo('1h');
  daemon.orders.length = 0;
  while (daemon.now < 4_200_000) edit(daemon.run('1s'));
  t.ok(starts(daemon).length <= 7, `${starts(daemon)}`);
});

t.test('with caps.retry false a change starts nothing', async (t) => {
  t.same(starts(edit(crashLoop('caps: { retry: false }').runTo('1m')).run('1m')), [0, 1, 5]);
});

t.test('a worker that exits 0 after a real run is started again, at no cost', async (t) => {
  const daemon = running(BARE_API);
  for (let count = 0; count < 20; count++) daemon.run('2m').exit('api', 0);
  t.equal(daemon.times('start', 'api').length, 20);
  t.same([daemon.incident('api'), daemon.pages(), daemon.target('api').budgets], [undefined, [], {}]);
});

t.test('an exit 0 right after a start is a fault like any other', async (t) => {
  const daemon = running(BARE_API).exit('api', 0).run('9s').exit('api', 0);
  t.same(daemon.log(), ['start api @0', 'restart api @9']);
});
