import t from 'tap';
import { GroupExpiry } from '../../../dist/features/fleet/group-expiry.js';
import { EMPTY_GROUP, groupSchema, refusalOf, withCharge } from '../../../dist/features/fleet/group.js';
import { listDaemons, reportSchema } from '../../../dist/features/fleet/report.js';

const slot = { target: 'web', forced: false, sinceMs: 0 };
const member = (id, more) => ({
  id,
  daemon: id,
  stamp: id,
  slotTtlMs: 10_000,
  maxDisrupted: 2,
  caps: null,
  slots: [],
  ...more,
});
const groupOf = (...members) => ({ ...EMPTY_GROUP, members });

t.test('the lowest limit holds, and a holder keeps its slot', async (t) => {
  const holder = member('a', { slots: [slot] });
  t.equal(refusalOf('web', groupOf(holder, member('b')), false, true), null);
  const strict = groupOf(holder, member('b', { maxDisrupted: 1 }));
  t.same(refusalOf('web', strict, false, true), { refusal: 'group-full', detail: 'web waits for web on a' });
  t.equal(refusalOf('web', strict, true, true), null);
});

t.test('a member expires only after it was watched for its whole time without renewing', async (t) => {
  const expiry = new GroupExpiry();
  const expired = (stamp, now) => expiry.look(groupOf(member('a', { stamp })), now).expired.length;
  t.same([expired('1', 0), expired('1', 9999), expired('2', 10_000), expired('2', 19_999)], [0, 0, 0, 0]);
  expiry.interrupt();
  t.same([expired('2', 20_000), expired('2', 29_999)], [0, 0], 'an outage begins the count again');
  t.same([expired('2', 90_000), expired('2', 100_000)], [0, 1], 'and so does our own suspension');
});

t.test('a charge lasts its window, through daemons whose clocks have nothing in common', async (t) => {
  const charged = withCharge(groupOf(member('a', { slotTtlMs: 1e9, caps: { max: 1, windowMs: 60_000 } })), 'x');
  t.match(refusalOf('web', charged, true, true), { refusal: 'group-cap' });
  t.equal(refusalOf('web', charged, false, false), null, 'it does not hold a person');
  const [first, second] = [new GroupExpiry(), new GroupExpiry()];
  first.look(charged, 5e9);
  const written = first.look(charged, 5e9 + 40_000).group;
  second.look(written, 7);
  t.match(refusalOf('web', second.look(charged, 20_006).group, false, true), { refusal: 'group-cap' });
  t.same(second.look(written, 20_007).group.charges, []);
});

t.test('what other daemons wrote is checked', async (t) => {
  t.notOk(groupSchema.safeParse({ ...EMPTY_GROUP, v: 2 }).success);
  t.equal(groupSchema.parse(groupOf(member('a', { daemon: 'a\u001b[2J' }))).members[0].daemon, 'a');
  const report = {
    name: 'a',
    stopped: false,
    paused: false,
    targetCount: 0,
    targets: [],
    needsPersonCount: 0,
    needsPerson: [],
  };
  t.same(
    ['https://a', 'file:///a'].map((url) => reportSchema.safeParse({ ...report, url }).success),
    [true, false],
  );
});

t.test('a silent daemon is listed until a live one has its name', async (t) => {
  const [gone, old, fresh] = [
    ['b', 'silent'],
    ['a', 'silent'],
    ['a', 'live'],
  ].map(([name, state]) => ({ name, state }));
  t.same(listDaemons([gone, old, fresh]), [fresh, gone]);
});
