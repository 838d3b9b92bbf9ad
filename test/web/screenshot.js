// Makes docs/images/health-page.png from a real daemon that is having a bad night: node test/web/screenshot.js
import { fileURLToPath } from 'node:url';
import { openTab, signIn, startBrowser } from '../rigs/browser.js';
import { createSite } from '../rigs/daemon.js';
import { signal } from '../rigs/processes.js';

const IMAGE = fileURLToPath(new URL('../../docs/images/health-page.png', import.meta.url));

const endings = [];
const scope = { teardown: (end) => endings.unshift(end), pass: () => process.exit(1) };
try {
  const browser = await startBrowser(scope);
  const site = await createSite(scope);
  site.write('worker.js', 'setInterval(() => {}, 1000);');
  site.configure({
    name: 'shop',
    defaults: { verify: { settle: '2s' } },
    targets: {
      api: await site.service('api'),
      checkout: { ...(await site.service('checkout')), mode: 'ask' },
      worker: { process: { command: [process.execPath, 'worker.js'] } },
      search: await site.service('search'),
    },
  });
  await site.start();
  for (const name of ['api', 'checkout', 'search']) await site.target(name);

  signal(site.starts('api')[0], 'SIGKILL');
  await site.incident({ target: 'api', state: 'watching' });
  site.write('worker.js', "require('shop-queue');");
  signal((await site.target('worker')).pid, 'SIGKILL');
  const { id } = await site.incident({ target: 'worker', state: 'escalated' });
  await site.api('POST', `/incidents/${id}/investigate`);
  await site.until(async () => (await site.get(`/incidents/${id}`)).investigation?.state === 'done');
  const summary = 'No order has been accepted for 90s, and 214 are queued';
  await site.diagnose({ target: 'checkout', class: 'crash', source: 'orchestrator', summary });
  await site.incident({ state: 'awaiting-approval' });

  const page = await openTab(browser, { viewport: { width: 1100, height: 950 } });
  await signIn(page, site);
  await page.getByRole('button', { name: 'Approve restart' }).waitFor();
  await page.getByText('Likely cause').first().waitFor();
  await page.screenshot({ path: IMAGE });
} finally {
  for (const end of endings) await end();
}
