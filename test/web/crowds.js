import { idle } from '../daemon/orchestrator.js';
import { openTab, signIn } from '../rigs/browser.js';
import { createSite } from '../rigs/daemon.js';
import { handsOn } from './hands.js';

const INSTANCES = 60;

export async function crowds(t, browser) {
  const site = await createSite(t);
  const probe = { exec: ['test', '!', '-e', 'outage'], every: '500ms', timeout: '10s', failures: 2 };
  const probed = Object.fromEntries(['a', 'b', 'c', 'd'].map((name) => [name, idle(name, { probe })]));
  site.configure({
    storm: {},
    repair: { enabled: false },
    targets: { ...probed, 'worker-*': { exec: { restart: 'true' } } },
  });
  await site.start();
  const page = await openTab(browser);
  const { press, region, see, visit } = handsOn(page, site);
  await signIn(page, site);

  await t.test('a storm is announced', async (t) => {
    for (const name of Object.keys(probed)) await site.target(name, { probe: 'passing' });
    site.write('outage');
    await see('Most targets look ill together');
    const { storm } = await site.get('/status');
    t.equal(await page.getByRole('link', { name: `Incident #${storm}` }).getAttribute('href'), `#/incidents/${storm}`);
  });

  await t.test('long lists are shown a part at a time', async (t) => {
    const numbers = Array.from({ length: INSTANCES }, (_, at) => at);
    await Promise.all(numbers.map((at) => site.diagnose({ target: `worker-${at}`, class: 'external-load' })));
    await see(`${(await site.get('/issues')).total} things need a person`);
    t.equal(await page.getByRole('article').count(), 4);
    await press('Show 4 more');
    await page.getByRole('article').nth(7).waitFor();
    await page.getByLabel('Find a target').fill('worker-59');
    await site.until(async () => (await region('Targets').getByRole('rowheader').count()) === 1);

    await visit('/incidents');
    await page.getByRole('link', { name: 'Older' }).click();
    await page.getByRole('link', { name: 'Newest' }).waitFor();
    t.equal(await page.getByRole('rowheader').count(), (await site.incidents()).length - 50);
  });

  t.same(page.faults, []);
  await page.context().close();
}
