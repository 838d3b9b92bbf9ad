import t from 'tap';
import { createSite } from '../../rigs/daemon.js';
import { crash, outcomes, PLAN, routed, stepsIn } from './rig.js';

/** For each target, the step during which the daemon dies. Each has a skill of its own name. */
const DIES_IN = {
  scanning: 'scan',
  mending: 'remediate',
  verifying: 'verify',
  repeating: 'remediate',
  stuck: 'remediate',
};
const NAMES = Object.keys(DIES_IN);

t.test('a plan resumes from its checkpoint after kill -9, and never beside its own leftovers', async (t) => {
  const site = await createSite(t);
  const own = { repeating: { repeatable: true }, stuck: { timeout: '8s' } };
  site.configure({
    skills: Object.fromEntries(NAMES.map((name) => [name, { ...PLAN, ...own[name] }])),
    policy: { safety: { moderate: 'automatic' }, maxPlans: 10 },
    targets: Object.assign({}, ...NAMES.map((name) => routed(name, name))),
  });
  const hold = (name) => `${name}.${DIES_IN[name]}.hold`;
  const ran = (name) => stepsIn(site, 'ran', name);
  await site.start();
  for (const name of NAMES) {
    site.write(hold(name));
    await crash(site, name);
  }
  await site.until(() => NAMES.every((name) => ran(name).includes(DIES_IN[name])));
  await site.stop('SIGKILL');
  await site.start();

  await site.until(() => ran('scanning').length === 2 && ran('verifying').length === 4);
  for (const name of ['mending', 'repeating'])
    t.same(ran(name), ['scan', 'remediate'], `${name} waits for its remedy to end`);
  for (const name of NAMES) if (name !== 'stuck') site.remove(hold(name));
  site.remove('stuck.sick');
  const incidents = {};
  for (const name of NAMES) incidents[name] = await site.incident({ target: name, state: 'watching' });

  t.ok(NAMES.every((name) => incidents[name].attempts.length === 1 && incidents[name].attempts[0].resumed));
  t.match(await site.get(`/incidents/${incidents.mending.id}/report`), {
    outcome: 'RESOLVED',
    action: 'mending',
    resumedFromCheckpoint: true,
  });
  t.same(ran('scanning'), ['scan', 'scan', 'remediate', 'verify']);
  t.same(ran('verifying'), ['scan', 'remediate', 'verify', 'verify']);
  for (const name of ['scanning', 'verifying', 'mending'])
    t.same(stepsIn(site, 'ended', name), ['scan', 'remediate', 'verify'], `${name} finished each step once`);
  t.same(outcomes(incidents.mending), ['scan done', 'remediate uncertain', 'verify done']);
  t.same(stepsIn(site, 'ended', 'repeating'), ['scan', 'remediate', 'remediate', 'verify']);
  t.same(stepsIn(site, 'ended', 'stuck'), ['scan', 'verify'], 'a leftover is killed at its time limit');

  site.write(hold('repeating'));
  await site.api('POST', '/skills/repeating/run', { target: 'repeating' });
  await site.until(() => ran('repeating').length === 6);
  t.equal(await site.stop(), 0, 'a step does not hold up a shutdown');
  site.remove(hold('repeating'));
  await site.start();
  const again = await site.incident({ target: 'repeating', state: 'resolved' });
  t.same(outcomes(again), ['scan done', 'remediate done', 'verify done']);
});
