import t from 'tap';
import { createSite } from '../rigs/daemon.js';
import { alive, environmentOf, signal } from '../rigs/processes.js';
import { allPages, command, killAndRecover, left, running, shell } from './children.js';

t.jobs = 2;

const WAYS = {
  'the CLI': async (site) => JSON.parse((await site.cli('reload', '--json')).stdout),
  SIGHUP: (site) => (signal(site.daemon.pid, 'SIGHUP'), site.logged(/^reloaded/)),
};

for (const [way, reload] of Object.entries(WAYS)) {
  t.test(`a reload by ${way} adds, removes and changes targets, and leaves the rest with their budgets`, async (t) => {
    const site = await createSite(t);
    const edited = (colour) => shell('edited', undefined, { env: { COLOUR: colour } });
    site.configure({
      targets: { same: shell('same'), tuned: shell('tuned'), edited: edited('red'), old: shell('old') },
    });
    await site.start();
    const same = await killAndRecover(site, 'same');
    const tuned = await killAndRecover(site, 'tuned');
    const [red, old] = [await running(site, 'edited'), await running(site, 'old')];

    const wider = { ...shell('tuned'), caps: { max: 5 } };
    site.configure({ targets: { same: shell('same'), tuned: wider, edited: edited('blue'), new: shell('new') } });
    const { added, changed, removed } = await reload(site);
    t.same([added, changed.sort(), removed], [['new'], ['edited', 'tuned'], ['old']]);
    await running(site, 'new');
    const blue = await running(site, 'edited', red);
    await site.until(() => environmentOf(blue).includes('COLOUR=blue') && !alive(old));

    t.equal((await site.api('GET', '/targets/old')).status, 404);
    t.same([await running(site, 'same'), await running(site, 'tuned')], [same, tuned]);
    t.same([await left(site, 'same', 'exit'), await left(site, 'tuned', 'exit')], [2, 4]);
    t.same(await allPages(site), []);
  });
}

t.test('a bad configuration is refused with its cause, and the old one stays in force', async (t) => {
  const site = await createSite(t);
  site.configure({ targets: { api: shell('api') } });
  await site.start();
  const pid = await running(site, 'api');

  site.write('remedyd.yaml', 'targets:\n  api:\n    proces: { command: sleep 600 }\n');
  t.match(await site.cli('reload'), { code: 2, stderr: /remedyd\.yaml:3:.*proces.*did you mean "process"/ });
  site.write('remedyd.yaml', 'targets: [\n');
  t.match(await site.cli('reload'), { code: 2, stderr: /remedyd\.yaml:\d/ });
  site.remove('remedyd.yaml');
  site.logs.length = 0;
  signal(site.daemon.pid, 'SIGHUP');
  await site.logged(/old configuration stays.*remedyd\.yaml/);

  t.equal(await running(site, 'api'), pid);
  t.ok(alive(await killAndRecover(site, 'api')));
});

t.test('a reload refills no budget of a target taken out and put back, and starts none that was stopped', async (t) => {
  const site = await createSite(t);
  const declare = (targets) => (site.configure({ targets }), site.api('POST', '/reload'));
  site.configure({ targets: { api: shell('api'), held: shell('held') } });
  await site.start();
  const pid = await killAndRecover(site, 'api');
  await running(site, 'held');
  await command(site, 'stop', 'held');

  const held = { ...shell('held'), revision: 2 };
  await declare({ held });
  await site.until(() => !alive(pid));
  await declare({ held, api: shell('api') });
  await running(site, 'api', pid);
  t.equal(await left(site, 'api', 'exit'), 2);
  t.equal((await site.get('/targets/held')).state, 'stopped');
  t.equal(site.starts('held').length, 1);
});
