import t from 'tap';
import { API, BARE_API, running } from './harness.js';

const ill = (targets, defaults) => running(targets, defaults).set('api', { verdict: 'unhealthy' });
const asking = () => ill(BARE_API, 'mode: ask').diagnose('api', 'crash');

t.test('of two approvals the first runs once, with the name of who gave it', async (t) => {
  const daemon = asking().set('api', { leadMs: 500 });
  t.same([daemon.command('approve', '1'), daemon.command('approve', '1')], [null, 'already-approved']);
  t.equal(daemon.command('reject', '1'), 'already-approved');
  daemon.set('api', { verdict: 'healthy' }).run('5s');
  t.same(daemon.log(), ['restart api @0']);
  t.match(daemon.incident('api').attempts, [{ actor: 'remedyd', approvedBy: 'operator', outcome: 'healthy' }]);
  t.equal(daemon.command('approve', '1'), 'already-recovered');
});

t.test('a request expires, also while the daemon is away, and a new diagnosis asks anew', async (t) => {
  const daemon = asking().kill().suspend('61m').start();
  t.equal(daemon.command('approve', '1'), 'approval-expired');
  t.same([daemon.run('1h').log(), daemon.status('api')], [[], 'escalated: approval-expired']);
  daemon.diagnose('api', 'crash');
  t.equal(daemon.command('approve', '1', { plan: 'p1' }), 'plan-changed');
  t.equal(daemon.command('approve', '1', { plan: 'p2' }), null);
  t.equal(daemon.log().length, 1);
});

t.test('a yes that could not be acted on lapses', async (t) => {
  const daemon = asking().failDisk();
  daemon.mendDisk().set('api', { verdict: null }).command('approve', '1');
  daemon.command('hold', 'api');
  daemon.set('api', { verdict: 'unhealthy' }).run('2h').command('release', 'api');
  t.same([daemon.run('10s').log(), daemon.status('api')], [[], 'awaiting-approval: needs-approval']);
});

t.test('an approval does not cover a declaration that was edited after the asking', async (t) => {
  const daemon = running(API, 'mode: ask').set('api', { drifted: true }).diagnose('api', 'config-drift').run('1s');
  t.equal(daemon.set('api', { declared: 'g2' }).command('approve', '1', { plan: 'p1' }), null);
  t.same([daemon.run('5s').log(), daemon.incident('api', 'config-drift').phase.pending.plan.id], [[], 'p2']);
  daemon.command('approve', '1');
  t.same(daemon.run('5s').log(), ['redeploy api @6']);
});

t.test('a hold stops actions and pages together, through a restart, until its time is up', async (t) => {
  const daemon = running(API);
  daemon.command('hold', 'api', { forMs: 3_600_000, why: 'migrating' });
  daemon.diagnose('api', 'external-load').exit('api').run('20m').kill().start().runTo('59m');
  t.same([daemon.log(), daemon.pages(), daemon.status('api')], [[], [], 'waiting: on-hold']);
  t.same(daemon.runTo('61m').log(), ['restart api @3600']);
  t.equal(daemon.command('release', 'api'), 'not-held');
});

t.test('a held target is still up for its dependants, and a person can still act on it', async (t) => {
  const daemon = running([API, 'web: { process: { command: serve }, dependsOn: api }']);
  daemon.command('hold', 'api');
  daemon.diagnose('web', 'crash');
  t.equal(daemon.run('1s').command('restart', 'api'), null);
  t.same(daemon.log(), ['restart web @0', 'restart api @1']);
});

t.test('the pause holds every target, but a shed still ends', async (t) => {
  const daemon = running([
    'api: { process: { command: serve }, shed: { pause: batch, for: 1m } }',
    'batch: { process: { command: work } }',
  ]);
  daemon.set('api', { verdict: 'healthy' }).diagnose('api', 'contention').run('5s').command('pause');
  daemon.exit('api').kill().start().runTo('30m');
  t.same(
    [daemon.log(), daemon.pages(), daemon.status('api')],
    [['shed api @0', 'unshed batch @60'], [], 'waiting: all-paused'],
  );
  daemon.command('resume');
  t.same([daemon.times('restart', 'api'), daemon.command('resume')], [[1800], 'not-held']);
});

t.test('an acknowledgement is told once, and does not cover a later page', async (t) => {
  const daemon = asking();
  daemon.command('acknowledge', '1');
  daemon.command('acknowledge', '1');
  t.match(daemon.incident('api').acknowledged, { actor: 'operator' });
  t.same(daemon.run('2h').pages(), ['api: needs-approval @0', 'api: acknowledged @0', 'api: approval-expired @3600']);
  t.equal(daemon.incident('api').acknowledged, null);
});

t.test('fix runs the remedy past the cap, once however often it is pressed, and spends nothing', async (t) => {
  const daemon = ill(BARE_API, 'caps: { max: 1, window: 1h }').diagnose('api', 'crash').runTo('2m');
  const { budgets } = daemon.target('api');
  t.equal(daemon.status('api'), 'escalated: cap-reached');
  t.equal(daemon.command('fix', '1', { skill: 'redeploy' }), 'no-remedy');
  t.same([daemon.command('fix', '1'), daemon.command('fix', '1')], [null, 'busy']);
  daemon.set('api', { verdict: 'healthy' }).run('5s');
  t.same([daemon.times('restart', 'api'), daemon.status('api')], [[0, 120], 'watching: healthy']);
  t.same(daemon.target('api').budgets, budgets);
});

t.test('a rollback pins the generation before, is verified, and can be taken back', async (t) => {
  const daemon = running(API);
  t.equal(daemon.command('rollback', 'api'), 'no-generation');
  daemon.set('api', { declared: 'g2' }).reload().run('10s');
  t.equal(daemon.command('rollback', 'api'), null);
  daemon.run('10s').kill().start().exit('api').run('10s');
  t.same(
    [daemon.service('api').running, daemon.status('api', 'config-drift'), daemon.pages()],
    ['g1', 'resolved: healthy', []],
  );
  t.equal(daemon.command('rollback', 'api', { generation: 'g2' }), null);
  t.same([daemon.run('10s').service('api').running, daemon.target('api').generation.pin], ['g2', null]);
});

t.test('a drill', async (t) => {
  const drilling = (defaults) => running(API, defaults, 'drills: { enabled: true }');
  t.equal(running(API).command('drill', 'api'), 'drills-off');

  const dry = drilling();
  dry.command('drill', 'api');
  t.same(
    dry.incident('api').timeline.map(({ state }) => state),
    ['observing', 'acting', 'verifying', 'resolved'],
  );
  t.same([dry.log(), dry.target('api').budgets], [[], {}], 'touches nothing');

  const real = drilling();
  real.command('drill', 'api', { acts: true });
  t.same(
    [real.run('5s').log(), real.status('api'), real.target('api').budgets],
    [['restart api @0'], 'resolved: healthy', {}],
  );

  const failing = drilling();
  failing.command('drill', 'api', { fails: true, pages: true });
  t.same(failing.exit('api').log(), ['restart api @0'], 'is not in the way of a real death');
  failing.run('1m').command('acknowledge', '1');
  t.same(failing.pages(), ['api: ladder-exhausted @0', 'api: acknowledged @60', 'api: resolved @60']);

  const asked = drilling('mode: ask');
  asked.command('drill', 'api');
  t.equal(asked.run('1m').command('approve', '1'), null);
  t.same(
    [asked.log(), asked.incident('api').attempts[0].approvedBy, asked.status('api')],
    [[], 'operator', 'resolved: drill-ended'],
  );
});
