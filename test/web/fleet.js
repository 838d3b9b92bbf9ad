import { idle } from '../daemon/orchestrator.js';
import { openTab, signIn } from '../rigs/browser.js';
import { createSite } from '../rigs/daemon.js';
import { startNats } from '../rigs/nats.js';
import { handsOn } from './hands.js';

export async function fleet(t, browser) {
  const nats = await startNats(t);
  if (!nats) return;
  const [east, west] = await Promise.all(
    ['east', 'west'].map(async (name) => {
      const site = await createSite(t);
      const targets = { web: idle('web', { group: 'web' }) };
      site.configure({
        name,
        nats: { url: nats.url },
        repair: { enabled: false },
        groups: { web: { maxDisrupted: 1 } },
        targets,
      });
      await site.start();
      return site;
    }),
  );
  const { incident } = await west.diagnose({ target: 'web', class: 'external-load' });
  const page = await openTab(browser);
  const { region, see } = handsOn(page, east);
  await signIn(page, east);

  const link = region('Fleet').getByRole('link', { name: `#${incident} web` });
  t.equal(await link.getAttribute('href'), `${west.url}/#/incidents/${incident}`, "another daemon's trouble is linked");
  t.match(await region('Fleet').innerText(), /east[^]*this daemon[^]*west[^]*Group web\s+0 of 1 disrupted/);
  await see('1 other daemon needs a look');
  await nats.stop();
  await see('The cluster cannot be reached');
  t.same(page.faults, []);
  await page.context().close();
}
