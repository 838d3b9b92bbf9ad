import t from 'tap';
import { whyNotFollowUp, whyNotStartUnasked, whyNotWork } from '../../../dist/repair/code-fix/guards.js';

const DAY_MS = 86_400_000;
const loopWith = (incidents, now = 0) => ({ state: { incidents: new Map(incidents) }, now: () => now });

t.test('nothing is done unasked about an incident that is closed or ignored', async (t) => {
  const reasonWith = (incidents) => whyNotFollowUp({ loop: loopWith(incidents) }, '1')?.reason ?? null;
  t.same([[['1', {}]], [], [['1', { ignored: true }]]].map(reasonWith), [null, 'incident-over', 'incident-over']);
});

t.test("the daily limit goes by the daemon's clock, whatever the wall clock does", async (t) => {
  const settings = () => ({ repair: {}, codeFix: { autoPerDay: 1 } });
  const isLimited = (now, wallAgeMs, more = { queuedAt: 0 }) => {
    const fix = { startedBy: null, startedAt: new Date(Date.now() - wallAgeMs).toISOString(), ...more };
    return whyNotStartUnasked({ settings, loop: loopWith([], now) }, { id: '2' }, [fix]).reason === 'daily-limit';
  };
  t.ok(isLimited(DAY_MS - 1, 7 * DAY_MS), 'a step forward refills nothing');
  t.notOk(isLimited(DAY_MS, -7 * DAY_MS), 'a step back withholds nothing');
  t.same([isLimited(0, DAY_MS / 2, {}), isLimited(0, DAY_MS, {})], [true, false], 'a record of format 1 still counts');
});

t.test('a target that runs as another user gets no fix, since it could not enter the release', async (t) => {
  const declared = new Map([['api', {}]]);
  const settings = () => ({ repair: { repos: declared }, codeFix: { agent: {}, rules: declared } });
  const whyNotAs = (uid) =>
    whyNotWork({ settings, loop: { targets: new Map([['api', { process: { user: { uid } } }]]) } }, 'api');
  t.match(whyNotAs(process.getuid() + 1), { reason: 'not-configured', why: /api to run as the daemon's own user/ });
  t.match(whyNotAs(process.getuid()), { reason: 'repair-off' });
});
