import { appendFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import t from 'tap';
import { OutcomeLog } from '../../../dist/rungs/proxy/server/outcome-log.js';
import { proxyFiles } from '../../../dist/payload/files.js';
import { until } from '../../rigs/until.js';
import { startProxy } from './rig.js';

function createFeed(t) {
  const stateDir = mkdtempSync(join(tmpdir(), 'feed-'));
  t.teardown(() => rmSync(stateDir, { recursive: true }));
  const files = proxyFiles(stateDir, 'api');
  const lines = () => readFileSync(files.feed, 'utf8').trim().split('\n').map(JSON.parse);
  return { feed: new OutcomeLog(files, t.fail), file: files.feed, lines };
}

t.test('the proxy reports templates, and serves on while it cannot', async (t) => {
  const rig = await startProxy(t, (_, response) => response.writeHead(502).end());
  mkdirSync(rig.feedFile, { recursive: true });
  await rig.ask('/lost');
  await rig.says(/errors by route are not being recorded/);
  rmSync(rig.feedFile, { recursive: true });
  await rig.ask('/orders/41/pay?token=secret', { method: 'POST' });
  const line = await until(() => rig.feed()[0]);
  t.strictSame(line, { remedyd: 1, time: line.time, method: 'POST', route: '/orders/:id/pay', status: 502, count: 1 });
  t.ok(line.time <= Date.now() && line.time > Date.now() - 600_000);
  t.equal(statSync(rig.feedFile).mode & 0o777, 0o600);
});

t.test("a route's last line is its latest outcome", async (t) => {
  const { feed, lines } = createFeed(t);
  for (const status of [200, 500, 0, 500, 200]) feed.record('GET', '/a', status);
  await feed.close();
  t.same(
    lines().map(({ status, count }) => `${count} of ${status}`),
    ['2 of 500', '1 of 0', '2 of 200'],
  );
});

t.test('routes are bounded, and those that serve cannot crowd out one that fails', async (t) => {
  const { feed, lines } = createFeed(t);
  const path = (number) => String(number).replace(/\d/g, (digit) => `/${'ghijklmnop'[digit]}`);
  for (let number = 0; number < 5000; number++) feed.record('GET', path(number), 404);
  feed.record('GET', '/broken', 500);
  for (let number = 5000; number < 10_000; number++) feed.record('GET', path(number), 500);
  await feed.close();
  t.equal(lines().length, 512);
  t.ok(lines().some(({ route }) => route === '/broken'));
});

t.test('rotation keeps one old file', async (t) => {
  const { feed, file, lines } = createFeed(t);
  for (const path of ['/one', '/two', '/three']) {
    feed.record('GET', path, 200);
    await feed.close();
    t.match(lines(), { length: 1, 0: { route: path } });
    appendFileSync(file, Buffer.alloc(4 * 2 ** 20));
  }
  t.match(readFileSync(`${file}.1`, 'latin1').slice(0, 200), '"/two"');
});
