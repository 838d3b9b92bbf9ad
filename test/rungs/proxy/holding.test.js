import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { until } from '../../rigs/until.js';
import { begin, startProxy, wire } from './rig.js';

t.jobs = 3;
const echo = (incoming, response) => incoming.pipe(response);
const times = (rig, line) => rig.seen.filter((each) => each === line).length;

t.test('requests of any method are held, up to hold.max', async (t) => {
  const rig = await startProxy(t, echo, { hold: { timeoutMs: 60_000, max: 3 } });
  rig.down();
  const body = 'x'.repeat(300_000);
  const answers = [1, 2, 3, 4].map(() => rig.ask('/pay', { method: 'POST', body }));
  t.match(await Promise.race(answers), { status: 503, headers: { 'retry-after': '5' } });
  await rig.up();
  t.equal((await Promise.all(answers)).filter((answer) => answer.body === body).length, 3);
  t.equal(rig.seen.length, 3);
  t.same(await rig.outcomes(), { 'POST /pay 0': 1, 'POST /pay 200': 3 });
});

t.test('hold.timeout', async (t) => {
  const rig = await startProxy(t, echo, { hold: { timeoutMs: 200, max: 3 } });
  rig.down();
  const began = performance.now();
  t.match(await rig.ask('/'), { status: 503, headers: { 'retry-after': '5' } });
  t.ok(performance.now() - began >= 190);
  await rig.up();
  t.equal((await rig.ask('/later')).status, 200);
  t.same(rig.seen, ['GET /later']);
});

t.test('a held client that leaves is never sent, and one that expects is not asked for its body', async (t) => {
  const rig = await startProxy(t, echo);
  rig.down();
  const leaving = wire(t, rig.port, 'DELETE /gone HTTP/1.1\r\nHost: a\r\n\r\n');
  await rig.says(/takes no connections/);
  const { outgoing, answer } = begin(rig.port, '/put', { method: 'PUT', headers: { expect: '100-continue' } });
  const asked = once(outgoing, 'continue').then(() => rig.server.listening);
  leaving.socket.end();
  await leaving.closed;
  await rig.ask('*', { method: 'OPTIONS' });
  await rig.up();
  t.ok(await asked);
  outgoing.end('body');
  t.equal((await answer).body, 'body');
  t.same(rig.seen, ['PUT /put']);
});

for (const bytes of [100_000, 50_000_000]) {
  t.test(`a held body of ${bytes} bytes is never sent if its client leaves, and arrives whole if not`, async (t) => {
    const rig = await startProxy(t, echo);
    rig.down();
    const body = randomBytes(bytes / 2).toString('hex');
    const leaving = wire(t, rig.port, `PUT /gone HTTP/1.1\r\nHost: a\r\nContent-Length: ${bytes}\r\n\r\n${body}`);
    leaving.socket.end();
    await leaving.closed;
    const { outgoing, answer } = begin(rig.port, '/stays', { method: 'PUT' });
    await new Promise((resolve) => outgoing.write(body, resolve));
    await rig.up();
    await until(() => rig.seen.length > 0);
    outgoing.end('and the rest');
    t.ok((await answer).body === `${body}and the rest`);
    t.same(rig.seen, ['PUT /stays']);
  });
}

t.test('with no disk to hold a large body on, it is turned away, and a small one is still held', async (t) => {
  const rig = await startProxy(t, echo);
  rig.down();
  rmSync(join(rig.stateDir, 'proxy'), { recursive: true, force: true });
  writeFileSync(join(rig.stateDir, 'proxy'), '');
  const small = rig.ask('/small', { method: 'POST', body: 'x'.repeat(60_000) });
  const headers = { connection: 'keep-alive' };
  t.match(await rig.ask('/large', { method: 'POST', headers, body: 'x'.repeat(1e6) }), { status: 503 });
  await rig.up();
  t.same([(await small).body.length, rig.seen], [60_000, ['POST /small']]);
});

t.test('SIGTERM answers what is held', async (t) => {
  const rig = await startProxy(t, echo);
  rig.down();
  const answer = rig.ask('/');
  await rig.says(/takes no connections/);
  t.equal(await rig.stop(), 0);
  t.equal((await answer).status, 503);
});

t.test('only what is safe is replayed, and not for ever', async (t) => {
  const rig = await startProxy(t, ({ method, url, socket }, response) => {
    if (url === '/reset') return socket.resetAndDestroy();
    if (url !== '/always' && times(rig, `${method} ${url}`) > 1) return response.end('whole');
    if (url === '/half') socket.end('HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nwh');
    else if (url === '/large') socket.end(`HTTP/1.1 200 OK\r\nContent-Length: 900000\r\n\r\n${'x'.repeat(200_000)}`);
    else socket.destroy();
  });
  for (const method of ['GET', 'HEAD', 'OPTIONS']) t.equal((await rig.ask('/once', { method })).status, 200, method);
  for (const method of ['POST', 'PUT', 'DELETE']) {
    t.same([(await rig.ask('/once', { method })).status, times(rig, `${method} /once`)], [502, 1], method);
  }
  t.equal((await rig.ask('/search', { headers: { 'content-length': 1 }, body: 'q' })).status, 502, 'GET with a body');
  t.match(await rig.ask('/half'), { status: 200, body: 'whole' });
  t.same(await rig.ask('/large'), { error: 'ECONNRESET' }, 'an answer that has begun is cut off');
  t.same([(await rig.ask('/always')).status, times(rig, 'GET /always')], [502, 2]);
  t.same([(await rig.ask('/reset')).status, times(rig, 'GET /reset')], [502, 5], 'a reset passes for unread');
  t.has(await rig.outcomes(), { 'GET /once 200': 1, 'POST /once 0': 1, 'GET /large 0': 1, 'GET /always 0': 1 });
});

t.test('a request that takes the upstream down gets one more try', async (t) => {
  const rig = await startProxy(t, () => rig.down());
  const answer = rig.ask('/poison');
  await rig.says(/takes no connections/);
  await rig.up();
  t.equal((await answer).status, 502);
  t.equal(rig.seen.length, 2);
});

t.test('timeout', async (t) => {
  let closed = false;
  const rig = await startProxy(t, (_, response) => response.on('close', () => (closed = true)), { timeoutMs: 300 });
  t.equal((await rig.ask('/slow')).status, 504);
  await until(() => closed);
  t.same(rig.seen, ['GET /slow']);
  t.same(await rig.outcomes(), { 'GET /slow 0': 1 });
});
