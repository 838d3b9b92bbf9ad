import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { pipeline } from 'node:stream';
import { idle } from '../daemon/orchestrator.js';
import { openTab } from '../rigs/browser.js';
import { createSite } from '../rigs/daemon.js';
import { handsOn } from './hands.js';

const VIEWER = 'viewer-0123456789-abcdefghijklmnopqrstuv';
const PREFIX = '/ops/remedyd';

/** A reverse proxy that serves the daemon under a path, and nothing else. */
async function startFront(t, site) {
  const server = createServer(({ url, method, headers }, response) => {
    if (!url.startsWith(`${PREFIX}/`)) return void response.writeHead(404).end();
    const onward = request(site.url + url.slice(PREFIX.length), { method, headers, agent: false }, (answer) => {
      response.writeHead(answer.statusCode, answer.headers);
      pipeline(answer, response, () => {});
    });
    onward.on('error', () => response.destroy());
    response.req.pipe(onward);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}${PREFIX}/`;
}

export async function access(t, browser) {
  const site = await createSite(t);
  const config = { repair: { enabled: false }, targets: { api: idle('api', { mode: 'ask' }) } };
  site.configure({ ...config, tokens: { guest: { token: VIEWER, roles: ['viewer'] } } });
  await site.start();
  const front = await startFront(t, site);
  const page = await openTab(browser);
  const { button, gone, press, see } = handsOn(page, site);
  const { incident } = await site.diagnose({ target: 'api', class: 'crash' });
  const paste = async (token) => {
    await page.getByLabel('Token').fill(token);
    await press('Sign in');
  };

  await t.test('a link in a page leads to its incident after signing in, where a viewer can only look', async (t) => {
    await page.goto(`${front}#/incidents/${incident}`);
    await paste('not-the-token');
    await see('The token is wrong');
    await paste(VIEWER);
    await button('Download the report').waitFor();
    await see('waits for a person to approve');
    t.same(await page.locator('main button').allInnerTexts(), ['Download the report']);
    t.notMatch(await page.evaluate('JSON.stringify(localStorage)'), VIEWER, 'only a session is kept');
  });

  await t.test('an unknown address says so', async (t) => {
    await page.goto(`${front}#/incidents/%E0%3Cb%3E`);
    await see('No incident has the id');
    await page.goto(`${front}#/nowhere`);
    t.equal(await page.getByText('There is nothing at this address.').innerText(), await page.innerText('main'));
  });

  await t.test('a revoked token is signed out, and a sign-in link works once', async (t) => {
    site.configure(config);
    await site.api('POST', '/reload');
    await see('Your session has ended.');
    const link = front + new URL((await site.cli('open', incident, '--print')).stdout.trim()).hash;
    await page.goto(link);
    await button('Approve restart').waitFor();
    t.equal(page.url(), `${front}#/incidents/${incident}`);
    await press('Sign out');
    await page.goto(link);
    await see('The link has been used or has expired');
  });

  await t.test('it says when the daemon is gone, and catches up when it is back', async (t) => {
    await page.goto(`${front}#/`);
    await paste(site.read('.remedyd/token').trim());
    await button('Approve restart').waitFor();
    await site.stop('SIGKILL');
    t.match(await page.getByRole('alert').innerText(), /^Not live.*may be out of date/);
    await press('Acknowledge');
    await see('The daemon did not answer, so this may or may not have been done.');
    await site.start();
    await site.diagnose({ target: 'api', class: 'external-load' });
    await gone(page.getByRole('alert'));
    await see('2 things need a person');
  });

  t.same(page.faults, []);
  await page.context().close();
}
