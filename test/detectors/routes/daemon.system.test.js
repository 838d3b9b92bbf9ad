import { appendFileSync, copyFileSync, existsSync, renameSync, truncateSync } from 'node:fs';
import t from 'tap';
import { createSite } from '../../rigs/daemon.js';
import { combinedTime, LINES } from '../../rigs/log-lines.js';
import { send, sendRaw, startNginx } from '../../rigs/nginx.js';
import { untilRead } from '../../rigs/shop.js';

const titles = async (site) => (await site.incidents()).map(({ title }) => title).sort();

/** A target that is only watched. nginx itself fails every path under /bad, unless the query says `mended`. */
async function watchNginx(t, prepare = () => {}) {
  const site = await createSite(t);
  prepare(site);
  const locations = 'location / { return 200; } location /bad { if ($arg_mended) { return 200; } return 500; }';
  const nginx = await startNginx(t, site, locations);
  if (!nginx) return {};
  site.configure({ targets: { web: { accessLog: 'access.log' } } });
  await site.start();
  return { site, nginx };
}

t.jobs = 3;

t.test('old lines raise nothing, and failures add up across both kinds of rotation', async (t) => {
  const old = LINES.combined({ path: '/old', status: 500, epochMs: Date.now() - 3_600_000 }).repeat(20);
  const { site, nginx } = await watchNginx(t, (site) => site.write('access.log', old));
  if (!nginx) return;
  const log = site.path('access.log');
  await untilRead(site, 'web', 20);
  renameSync(log, `${log}.2`);
  await send(`${nginx.url}/bad/1`);
  nginx.reopenLogs();
  await site.until(() => existsSync(log));
  await send(`${nginx.url}/bad/2`);
  await untilRead(site, 'web', 22);
  copyFileSync(log, `${log}.1`);
  truncateSync(log);
  await send(`${nginx.url}/bad/3`);

  t.match((await site.incident()).evidence, [{ summary: /^3 of 3 requests/ }]);
  t.same(await titles(site), ['GET /bad/:id → 500']);
  t.match(await untilRead(site, 'web', 23), { format: 'combined', linesRead: 23, unreadable: 0 });
});

t.test('after a kill it reads what it missed, counts nothing twice, and is still the witness', async (t) => {
  const { site, nginx } = await watchNginx(t);
  if (!nginx) return;
  await send(`${nginx.url}/bad/first`, 3);
  await site.incident();
  await site.stop('SIGKILL');
  await send(nginx.url, 3);
  await send(`${nginx.url}/bad/second`, 3);
  await site.start();

  await site.incident({ title: 'GET /bad/second → 500' });
  t.match(await untilRead(site, 'web', 6), { linesRead: 6 });
  t.match(await site.incident({ key: 'GET /bad/first' }), { state: 'observing', reports: 1 });
  await send(`${nginx.url}/bad/first?mended=1`, 3);
  t.match(await site.incident({ state: 'watching' }), { key: 'GET /bad/first' });
});

t.test("strangers' requests forge no failure, and their text reaches no output", async (t) => {
  const { site, nginx } = await watchNginx(t);
  if (!nginx) return;
  const forged = `[${combinedTime(Date.now())}] "GET /forged HTTP/1.1" 500 1`;
  const user = Buffer.from(`${forged}:x`).toString('base64');
  const request = (path, header) => sendRaw(nginx.port, `GET ${path} HTTP/1.0\r\n${header}\r\n\r\n`);
  for (let round = 0; round < 3; round++) {
    await request('/', `User-Agent: " ${forged}`);
    await request('/', `Authorization: Basic ${user}`);
    await request(`/" 500 1 ${forged}`, 'Accept: */*');
    await sendRaw(nginx.port, '\x16\x03\x01\0\x1b[2J\r\n\r\n');
    await request('/bad/\xff\xfe<script>/ann@shop.example?token=hunter2', 'Referer: \x1b[2J');
  }
  await untilRead(site, 'web', 15);
  appendFileSync(site.path('access.log'), `${'x'.repeat(10_000_000)}\n\0\x1b[2J\n`);

  const incident = await site.incident();
  t.same(await titles(site), ['GET /bad/:x/:x → 500']);
  t.match(await untilRead(site, 'web', 17), { unreadable: 2 });
  t.notMatch(JSON.stringify([incident, site.logs]), /script|ann@|hunter2|forged|\[2J/);
});

t.test('a log in which nothing parses is an incident until it does', async (t) => {
  const site = await createSite(t);
  site.write('app.log', '2026-01-05 12:00:00 served / in 3ms\n'.repeat(20));
  site.configure({ targets: { web: { accessLog: 'app.log' } } });
  await site.start();
  t.match(await site.incident(), { class: 'ambiguous', title: 'No requests can be read from app.log' });
  await site.logged(/errors by route go unseen/);
  appendFileSync(site.path('app.log'), LINES.pino({}));
  await site.incident({ state: 'watching' });
  t.match(await untilRead(site, 'web', 21), { format: 'pino-http', unreadable: 20, problem: null });
});
