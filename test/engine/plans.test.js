import t from 'tap';
import { API, running } from './harness.js';

const SKILLS = 'skills: { flush: { scan: look, remediate: flush } }\npolicy: { skills: { flush: automatic } }';
const DB = 'db: { process: { command: serve }, probe: { tcp: 5432 } }';
const api = (routes) =>
  `api: { process: { command: serve }, probe: { tcp: 80 }, dependsOn: [db], routes: { ${routes} } }`;
const deploying = { target: 'api', intent: 'deploying', revision: null, ttlMs: null };

t.test('a dependency that goes down during the scan spares the dependant its restart', async (t) => {
  const daemon = running([DB, api('crash: [stabilise-service]')]).diagnose('api', 'crash');
  daemon.set('db', { sick: true }).exit('db').run('5s');
  t.same([daemon.times('scan', 'api'), daemon.times('restart', 'api')], [[0], []]);
  t.equal(daemon.status('api'), 'waiting: dependency-down');
});

t.test('a storm that begins during the scan does so too', async (t) => {
  const others = ['a', 'b', 'c'].map((name) => `${name}: { process: { command: serve } }`);
  const daemon = running([DB, api('crash: [stabilise-service]'), ...others]).diagnose('api', 'crash');
  daemon.diagnose('a', 'external-load').diagnose('b', 'external-load').run('5s');
  t.same([daemon.times('restart', 'api'), daemon.status('api')], [[], 'waiting: storm']);
});

t.test('a reload that forbids a skill during its scan stops it there', async (t) => {
  const targets = [DB, api('contention: [flush]')];
  const daemon = running(targets, '', SKILLS).diagnose('api', 'contention');
  t.same(daemon.reload(targets, '', SKILLS.replace('automatic', 'manual')).run('5s').log(), ['scan api @0']);
});

t.test('an announced deploy calls off a plan', async (t) => {
  const daemon = running([DB, api('contention: [flush]')], '', SKILLS).diagnose('api', 'contention');
  daemon.send({ kind: 'announced', announcement: deploying, actor: 'ci' });
  t.equal(daemon.status('api', 'contention'), 'waiting: deploying');
  t.same(daemon.run('1m').log(), ['scan api @0', 'scan cut short api @1']);
});

t.test('a hold ends the step that runs, and the next plan in line takes its place', async (t) => {
  const targets = ['a', 'b'].map((name) => `${name}: { process: { command: serve }, routes: { contention: [flush] } }`);
  const daemon = running(targets, '', SKILLS.replace('policy: {', 'policy: { maxPlans: 1,'));
  daemon.set('b', { verdict: 'unhealthy' }).diagnose('a', 'contention').diagnose('b', 'contention');
  daemon.command('hold', 'a');
  t.same(daemon.run('1s').log().slice(0, 3), ['scan a @0', 'scan b @0', 'scan cut short a @1']);
});

t.test("a person's skill waits for the verdict on a deploy, and so does not cost it its rollback", async (t) => {
  const daemon = running(API, '', SKILLS).set('api', { declared: 'g2', sick: true }).reload();
  t.equal(daemon.command('run', 'api', { skill: 'flush' }), null);
  t.match(daemon.run('40s').log().slice(0, 3), ['redeploy api', 'rollback api', 'scan api']);
});

t.test('a restart that is refused lifts no intent', async (t) => {
  const daemon = running(API, '', SKILLS).set('api', { leadMs: 5000 });
  daemon.command('stop', 'api');
  daemon.command('run', 'api', { skill: 'flush' });
  t.equal(daemon.command('restart', 'api'), 'busy');
  t.equal(daemon.run('1m').service('api').alive, false);
});

t.test('a request with other input is not passed off as the one that waits', async (t) => {
  const daemon = running(API, '', SKILLS).set('api', { leadMs: 5000 });
  daemon.command('restart', 'api');
  const run = (table) => daemon.command('run', 'api', { skill: 'flush', input: { table } });
  t.same([run('orders'), run('orders'), run('users')], [null, null, 'busy']);
});

t.test('a hold on a pattern outlasts a quiet week', async (t) => {
  const daemon = running('idle: { exec: { restart: mend } }');
  daemon.command('hold', 'worker-*');
  t.ok(daemon.suspend('8d').reload().target('worker-*')?.hold);
});

t.test('a child that dies during a plan is respawned, and gets no second plan beside it', async (t) => {
  const daemon = running([DB, api('contention: [flush], crash: [flush, restart]')], '', SKILLS);
  t.same(daemon.diagnose('api', 'contention').exit('api').log(), ['scan api @0', 'restart api @0']);
});

t.test('an approval does not cover a skill that was edited during its scan', async (t) => {
  const [targets, asks] = [
    [DB, api('contention: [flush]')],
    SKILLS.replace('automatic', 'ask').replace('scan:', 'cwd: /, scan:'),
  ];
  for (const [command, steps] of [
    ['flush', 2],
    ['purge', 1],
  ]) {
    const daemon = running(targets, '', asks).set('api', { verdict: 'unhealthy' }).diagnose('api', 'contention');
    daemon.command('approve', '1');
    daemon.reload(targets, '', asks.replace('remediate: flush', `remediate: ${command}`)).run('5s');
    t.equal(daemon.log().length, steps);
  }
});
