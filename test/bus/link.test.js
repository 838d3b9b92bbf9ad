import { once } from 'node:events';
import { copyFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import t from 'tap';
import { startNats } from '../rigs/nats.js';
import { until } from '../rigs/until.js';
import { makeCertificates, makeCreds } from './credentials.js';
import { startBus } from './harness.js';

t.jobs = 4;

const SECRET = 's3c/r@t:x';

/** Each way in must make a bus ready, and log no secret. */
async function admits(t, ways) {
  for (const [url, settings] of ways) {
    const { bus, ready, lines } = startBus(t, url, settings);
    await ready();
    t.notMatch(JSON.stringify([lines, bus.status()]), /s3c/);
    await bus.close();
  }
}

async function listen(t, onSocket) {
  const server = createServer(onSocket).listen(0, '127.0.0.1');
  await once(server, 'listening');
  t.teardown(() => void server.close());
  return `nats://127.0.0.1:${server.address().port}`;
}

t.test('a token, as a setting or in the URL', async (t) => {
  const server = await startNats(t, { args: ['--auth', SECRET] });
  if (!server) return;
  await admits(t, [[server.url, { token: SECRET }], [`nats://${encodeURIComponent(SECRET)}@127.0.0.1:${server.port}`]]);
});

t.test('a user and password, as settings or in the URL', async (t) => {
  const server = await startNats(t, { args: ['--user', 'ops', '--pass', SECRET] });
  if (!server) return;
  await admits(t, [
    [`127.0.0.1:${server.port}`, { user: 'ops', password: SECRET }],
    [`nats://ops:${encodeURIComponent(SECRET)}@127.0.0.1:${server.port}`],
  ]);
});

t.test('refused credentials are tried until the server takes them', async (t) => {
  const server = await startNats(t, { args: ['--auth', 'another'] });
  if (!server) return;
  const { ready, unready, lines } = startBus(t, `nats://s3cret@127.0.0.1:${server.port}`);
  await unready(/the server refused the credentials/);
  await server.start({ args: ['--auth', 's3cret'] });
  await ready();
  t.notMatch(JSON.stringify(lines), /s3c/);
});

t.test('a creds file is read again on each attempt', async (t) => {
  const { credsFile, config } = makeCreds(t);
  const server = await startNats(t, { config });
  if (!server) return;
  const late = `${credsFile}.late`;
  const { bus, ready, unready } = startBus(t, server.url, { credsFile: late });
  await unready(/cannot read the credentials file .*late: ENOENT/);
  writeFileSync(late, 'nonsense');
  await unready(/holds no user JWT/);
  copyFileSync(credsFile, late);
  await ready();
  t.match(bus.status().detail, /from stream REMEDYD/);
});

t.test('TLS checks the server, and presents a client certificate', async (t) => {
  const { caFile, client, config } = makeCertificates(t);
  const server = await startNats(t, { config: config({ verify: false }) });
  if (!server) return;
  const url = `tls://127.0.0.1:${server.port}`;
  const refused = async (address, settings, cause) => {
    const { bus, unready } = startBus(t, address, settings);
    await t.resolves(unready(cause));
    await bus.close();
  };
  await admits(t, [[url, { tls: { caFile } }]]);
  await refused(url, {}, /certificate/);
  await refused(`tls://localhost:${server.port}`, { tls: { caFile } }, /does not match/);
  await server.start({ config: config({ verify: true }) });
  await refused(url, { tls: { caFile } }, /cannot connect/);
  await admits(t, [[server.url, { tls: { caFile, ...client } }]]);
  await server.start({ config: '' });
  await refused(url, {}, /does not offer TLS/);
});

t.test('a server that is absent at the start is waited for, and a second one is tried', async (t) => {
  let attempts = 0;
  const broken = await listen(t, (socket) => {
    attempts += 1;
    socket.end();
  });
  const server = await startNats(t);
  if (!server) return;
  await server.stop();
  const { ready, warnings } = startBus(t, [broken, server.url]);
  await until(() => attempts >= 4);
  t.equal(warnings().length, 1, 'one line, and not one for each attempt');
  await server.start();
  await ready();
});

t.test('a frozen server is noticed, and does not hold up close', async (t) => {
  const server = await startNats(t);
  if (!server) return;
  const [staying, leaving] = [startBus(t, server.url), startBus(t, server.url, { name: 'other' })];
  await Promise.all([staying.ready(), leaving.ready()]);
  process.kill(server.pid, 'SIGSTOP');
  for (let n = 0; n < 200; n++) {
    for (const { bus } of [staying, leaving]) bus.announce('filler', { text: 'x'.repeat(60_000) });
  }
  await t.resolves(leaving.bus.close());
  await staying.unready(/lost the connection|cannot connect/);
  process.kill(server.pid, 'SIGCONT');
  await t.resolves(staying.ready());
});

t.test('a peer that accepts and says nothing keeps no socket of ours', async (t) => {
  const sockets = [];
  const url = await listen(t, (socket) => sockets.push(socket.resume()));
  const { bus, warnings } = startBus(t, url);
  await until(() => sockets.length === 2 && sockets[0].destroyed);
  await bus.close();
  await until(() => sockets[1].destroyed);
  t.match(warnings(), [/no answer came in time/]);
});
