import t from 'tap';
import { latestByName, SilenceTimer } from '../../../dist/features/fleet/silence.js';

const reading = (name, revision, more) => ({ key: `${name}-${revision}`, revision, report: { name, ...more } });

/** Looks every 5 s from `from` to `to`, and gives the first second at which something was overdue. */
function firstOverdue(timer, readingsAt, from, to) {
  for (let second = from; second <= to; second += 5)
    if (timer.overdue(readingsAt(second), second * 1000, 30_000).length > 0) return second;
  return null;
}

t.test('a daemon is overdue once its report was watched for the whole time without a change', async (t) => {
  const within = (readingsAt) => firstOverdue(new SilenceTimer(), readingsAt, 0, 300);
  const unchanged = (more) => within(() => [reading('a', 1, more)]);
  const untilSecond20 = (second) => [reading('a', Math.min(second, 20))];
  t.equal(unchanged(), 30);
  t.equal(within(untilSecond20), 50);
  t.equal(unchanged({ stopped: true }), null, 'not after an orderly stop');
  t.equal(unchanged({ silence: { pagedBy: 'b' } }), null, 'nor once somebody has paged');
});

t.test('time in which we could not look does not count', async (t) => {
  const timer = new SilenceTimer();
  const silent = () => [reading('a', 1)];
  t.equal(firstOverdue(timer, silent, 0, 25), null);
  timer.interrupt();
  t.equal(firstOverdue(timer, silent, 30, 55), null, 'an outage begins the count again');
  t.equal(firstOverdue(timer, silent, 100, 300), 130, 'and so does our own suspension');
});

t.test('only the last entry of a name counts, and only a name that a daemon can have', async (t) => {
  const readings = [reading('a', 9), reading('a', 2), reading('b', 4), reading('$(reboot)', 5)];
  t.same(
    latestByName(readings).map(({ key }) => key),
    ['a-9', 'b-4'],
  );
});
