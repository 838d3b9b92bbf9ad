import t from 'tap';
import { API, running } from './harness.js';

function release(daemon, generation, actor = 'remedyd', target = 'api') {
  const { declared } = daemon.service(target);
  const refusal = daemon.set(target, { declared: generation }).command('deploy', target, { generation, actor });
  if (refusal) daemon.set(target, { declared });
  return refusal;
}
const policy = (rules) => running(API, '', `policy: { ${rules} }`);
const after = (verb, subject) => {
  const daemon = running(API);
  daemon.command(verb, subject);
  return daemon;
};

t.test("an automatic deploy spends its budget and refills none, and a person's does the opposite", async (t) => {
  const spent = (actor) => {
    const daemon = running(API).run('1m').exit('api').run('1m');
    t.equal(release(daemon, 'g2', actor), null);
    const { budgets, generation } = daemon.run('1m').kill().start().target('api');
    t.match(generation, { running: 'g2', verified: 'g2' });
    return [budgets.exit.length, budgets.redeploy?.length ?? 0];
  };
  t.same({ automatic: spent('remedyd'), person: spent('operator') }, { automatic: [1, 1], person: [0, 0] });
});

t.test('automatic deploys stop at the cap, and at the rate, until there is room', async (t) => {
  const refusals = (daemon, names) => names.map((generation) => release(daemon.run('1m'), generation));
  const capped = running(API);
  t.same(refusals(capped, ['g2', 'g3', 'g4', 'g5']), [null, null, null, 'cap-reached']);
  t.match(capped.target('api').generation, { declared: 'g4', running: 'g4' });
  t.equal(release(capped.run('10m'), 'g5'), null);
  t.same(refusals(policy('skills: { redeploy: { rate: { max: 1, window: 1h } } }'), ['g2', 'g3']), [
    null,
    'rate-limited',
  ]);
});

t.test("each guard refuses an automatic deploy, and only some a person's", async (t) => {
  const cases = [
    ['all-paused', null, () => after('pause')],
    ['on-hold', null, () => after('hold', 'api')],
    ['dry-run', null, () => running(API, 'mode: dry-run')],
    ['needs-approval', null, () => running(API, 'mode: ask')],
    ['needs-approval', null, () => policy('skills: { redeploy: { permission: ask } }')],
    ['stopped', 'stopped', () => after('stop', 'api')],
    ['forbidden', 'forbidden', () => policy('skills: { redeploy: { permission: never } }')],
    ['state-unwritable', 'state-unwritable', () => running(API).failDisk()],
    ['not-supervised', 'not-supervised', () => running('api: { exec: { restart: [again] } }')],
  ];
  for (const [automatic, person, make] of cases) {
    const daemon = make().run('1s');
    t.same([release(daemon, 'g2'), daemon.run('1m').times('redeploy', 'api')], [automatic, []]);
    t.equal(release(daemon, 'g2', 'operator'), person);
  }
});

t.test('a storm refuses an automatic deploy', async (t) => {
  const names = ['api', 'b', 'c', 'd', 'e', 'f'];
  const daemon = running(
    names.map((name, at) => `${name}: { process: { command: serve }, probe: { tcp: ${8080 + at} } }`),
  );
  daemon.run('1m');
  for (const name of names) daemon.set(name, { sick: true });
  t.equal(release(daemon.run('30s'), 'g2'), 'storm');
});

t.test('an automatic deploy that fails is rolled back, and stays counted', async (t) => {
  const daemon = running(API).run('1m');
  release(daemon, 'g2');
  const { generation, budgets } = daemon.exit('api').run('1m').target('api');
  t.match(generation, { running: 'g1', pin: { generation: 'g1', rejected: 'g2' } });
  t.equal(budgets.redeploy.length, 1);
});

t.test("an automatic deploy counts against its group's cap, and a hold stops one that waits", async (t) => {
  const daemon = running(
    'api: { process: { command: serve }, group: web }',
    '',
    'nats: { url: "127.0.0.1:1" }\ngroups: { web: { maxDisrupted: 1 } }',
  ).run('1m');
  daemon.fleet.refusal = 'group-cap';
  t.equal(release(daemon, 'g2'), null);
  daemon.run('1m').command('hold', 'api');
  daemon.fleet.refusal = null;
  t.same(daemon.run('5m').times('redeploy', 'api'), []);
  daemon.command('release', 'api');
  t.same([daemon.run('1m').times('redeploy', 'api').length, daemon.fleet.charged], [1, 1]);
});
