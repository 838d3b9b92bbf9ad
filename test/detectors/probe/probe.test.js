import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { createServer as tcpServer } from 'node:net';
import { join } from 'node:path';
import t from 'tap';
import { loadSettings } from '../../../dist/app/settings.js';
import { failureOf } from '../../../dist/detectors/probe/failure.js';
import { runProbe } from '../../../dist/detectors/probe/run.js';
import { freePort } from '../../rigs/processes.js';
import { issueCertificates, serve } from '../../rigs/web-server.js';

const NEVER = new AbortController().signal;
const dir = t.testdir({ 'plain.txt': 'not a program, nor a certificate' });
const { tls, caFile, strangerFile } = issueCertificates(dir, 'shop.example');

function load(probe, { env = {}, ...more } = {}) {
  const file = join(dir, 'remedyd.json');
  writeFileSync(file, JSON.stringify({ targets: { api: { probe: { timeout: '20s', ...probe }, ...more } } }));
  return loadSettings(file, env).settings;
}
const probe = (...args) => runProbe(load(...args).targets.get('api').probe, NEVER);
const PASSES = { ok: true, failure: null, cure: null };
const unknown = (cure) => ({ ok: false, failure: 'unknown', cure });
const answer = (status, location) => (_, response) => response.writeHead(status, location && { location }).end();

async function rawServer(t, onData) {
  const server = tcpServer((socket) => socket.on('error', () => undefined).once('data', () => onData(socket)));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => void server.close());
  return `127.0.0.1:${server.address().port}`;
}

t.test("the target's own failures", async (t) => {
  const port = await freePort();
  t.match(await probe({ http: `http://localhost:${port}/` }), { failure: 'refused', cure: null });
  t.match(await probe({ tcp: port }), { failure: 'refused' });
  const hangsUp = await rawServer(t, (socket) => socket.destroy());
  for (const scheme of ['http', 'https'])
    t.match(await probe({ http: `${scheme}://${hangsUp}/` }), { failure: 'dropped' });
  t.match(await probe({ http: (await serve(t, () => undefined)).url, timeout: '300ms' }), { failure: 'timeout' });
  for (const status of [404, 500, 503]) {
    const { url } = await serve(t, answer(status));
    t.match(await probe({ http: url }), { failure: 'error', detail: `HTTP ${status}`, cure: null });
  }
  t.match(await probe({ exec: 'exit 2' }), { failure: 'error', detail: 'the command ended with 2' });
  t.match(await probe({ exec: 'sleep 600', timeout: '100ms' }), { failure: 'timeout' });
});

t.test('being turned away is no verdict, and headers mend it', async (t) => {
  for (const status of [400, 401, 403, 421]) {
    const { url } = await serve(t, ({ headers }, response) => {
      response.writeHead(headers.host === 'shop.example' && headers['x-key'] === 'opensesame' ? 200 : status).end();
    });
    t.match(await probe({ http: url }), { ...unknown(/probe\.headers/), detail: `HTTP ${status}` });
    const headers = { Host: 'shop.example', 'X-Key': '${DOOR}' };
    t.match(await probe({ http: url, headers }, { env: { DOOR: 'opensesame\n' } }), PASSES);
  }
});

t.test('header values are secrets, but for those that are everyday words', (t) => {
  const headers = { Host: 'shop.example', 'X-Door': 'opensesame', Authorization: 'Bearer abcd1234', 'X-Probe': true };
  t.same([...load({ http: 'http://127.0.0.1:1/', headers }).secrets].sort(), [
    'Bearer abcd1234',
    'abcd1234',
    'opensesame',
  ]);
  t.end();
});

t.test('TLS', async (t) => {
  const { url: http, requests } = await serve(t, answer(200), { tls });
  t.match(await probe({ http }), PASSES, 'on loopback any certificate will do');
  t.match(await probe({ http: http.replace('127.0.0.1', 'localhost') }), PASSES);
  t.match(await probe({ http, tls: { ca: caFile } }), unknown(/probe\.tls\.servername/));
  t.match(await probe({ http, tls: { ca: strangerFile, servername: 'shop.example' } }), unknown(/probe\.tls\.ca/));
  t.match(await probe({ http, tls: { ca: caFile, servername: 'shop.example' }, headers: { Host: 'other' } }), PASSES);
  t.match(await probe({ http, tls: { ca: 'ca.pem' }, headers: { Host: 'shop.example:8443' } }), PASSES);
  t.equal(requests.at(-1).servername, 'shop.example');

  // It reaches this test's server, and is no loopback address.
  const elsewhere = http.replace('127.0.0.1', '0.0.0.0');
  t.match(await probe({ http: elsewhere }), { ...unknown(/probe\.tls\.ca/), detail: /cannot be verified/ });
  t.match(await probe({ http: elsewhere, tls: { ca: caFile, servername: 'shop.example' } }), PASSES);

  const loaded = load({ http, tls: { ca: strangerFile } }).targets.get('api').probe;
  rmSync(strangerFile);
  t.match(await runProbe(loaded, NEVER), unknown(/probe\.tls\.ca/), 'a file that has gone since');
  const mutual = await serve(t, answer(200), { tls: { ...tls, requestCert: true } });
  t.match(await probe({ http: mutual.url }), unknown(/probe\.tcp/), 'a demand for a client certificate');
});

t.test('the wrong protocol is no verdict', async (t) => {
  const [plain, secure] = [await serve(t, answer(200)), await serve(t, answer(200), { tls })];
  t.match(await probe({ http: plain.url.replace('http:', 'https:') }), unknown(/http:\/\/ in probe\.http/));
  t.match(await probe({ http: secure.url.replace('https:', 'http:') }), unknown(/https:\/\/ in probe\.http/));
  const other = await rawServer(t, (socket) => socket.end('-ERR unknown command\r\n'));
  t.match(await probe({ http: `http://${other}/` }), unknown(/probe\.tcp/));
});

t.test('redirects', async (t) => {
  const stranger = await serve(t, answer(503), { host: '127.0.0.2' });
  const neighbour = await serve(t, answer(503));
  const secure = await serve(t, answer(503), { tls });
  const { url, port, requests } = await serve(t, (request, response) => {
    const { pathname, searchParams } = new URL(request.url, 'http://self');
    const [status, location] = { '/sick': [503], '/loop': [302, '/loop'], '/hop': [307, '/sick'] }[pathname] ?? [
      301,
      searchParams.get('to') ?? 'https://shop.example/',
    ];
    answer(status, location)(request, response);
  });
  const headers = { Host: 'shop.example', 'X-Key': 'opensesame' };
  const via = (location) => probe({ http: `${url}?to=${encodeURIComponent(location)}`, headers });

  const own = ['/hop', `${url}hop`, 'http://shop.example/hop', `http://shop.example:${port}/hop`];
  for (const location of [...own, 'https://shop.example/hop']) {
    t.match(await via(location), { failure: 'error', detail: 'HTTP 503' }, `${location} is followed`);
    t.match(requests.at(-1), { url: '/sick', headers: { host: 'shop.example', 'x-key': 'opensesame' } });
  }
  t.match(await via(secure.url), { failure: 'error' }, 'and so is one to its TLS port');
  t.match(await via(`https://127.0.0.1:${port}/`), PASSES, 'which may not be there');
  t.match(await probe({ http: url, headers }), PASSES, 'or be in front of it');
  t.match(await via('/loop'), { ...unknown(/probe\.http/), detail: /redirected more than 10 times/ });

  for (const location of [stranger.url, neighbour.url, 'http://[', 'app://shop.example/']) {
    t.match(await via(location), PASSES, `${location} is not followed`);
  }
  t.same([stranger.requests, neighbour.requests], [[], []]);
});

t.test('a command that cannot be run is no verdict', async (t) => {
  for (const exec of [['./absent'], ['./plain.txt'], './absent', './plain.txt', 'kill -9 $$']) {
    t.match(await probe({ exec }), unknown(/probe\.exec/), String(exec));
  }
  t.match(await probe({ exec: ['true'] }, { process: { command: 'true', cwd: 'absent' } }), unknown(/process\.cwd/));
});

t.test('a name that cannot be looked up is no verdict', async (t) => {
  // No resolver is asked about a label that is too long.
  t.match(await probe({ tcp: `${'a'.repeat(70)}:1` }), { ...unknown(/host name/), detail: /cannot look up/ });
});

t.test('of a name with two addresses, the error that says most counts', (t) => {
  const kindOf = (v6, v4) => {
    const errors = Object.entries({ '::1': v6, '127.0.0.1': v4 });
    return failureOf(
      new AggregateError(errors.map(([address, code]) => Object.assign(new Error(code), { address, code }))),
    ).kind;
  };
  t.equal(kindOf('EADDRNOTAVAIL', 'ECONNREFUSED'), 'refused', 'a machine with no IPv6');
  t.equal(kindOf('ECONNREFUSED', 'EADDRNOTAVAIL'), 'unknown', 'no local port is left');
  t.equal(kindOf('ECONNREFUSED', 'EMFILE'), 'unknown');
  t.equal(kindOf('ETIMEDOUT', 'ECONNREFUSED'), 'timeout');
  t.end();
});

t.test('with no descriptors left, no kind of probe gives a verdict', async (t) => {
  const port = await freePort();
  const configs = [{ http: `https://127.0.0.1:${port}/` }, { tcp: `localhost:${port}` }, { tcp: port }];
  const probes = configs.map((each) => load(each).targets.get('api').probe);
  const script = `import { openSync } from 'node:fs';
    import { runProbe } from ${JSON.stringify(new URL('../../../dist/detectors/probe/run.js', import.meta.url))};
    const { stdout } = process;
    try { for (;;) openSync('/dev/null'); } catch {}
    const { signal } = new AbortController();
    for (const probe of ${JSON.stringify(probes)}) stdout.write((await runProbe(probe, signal)).cure + '\\n');`;
  const argv = ['-c', 'ulimit -n 64; exec "$@"', 'sh', process.execPath, '--input-type=module', '-e', script];
  t.match(execFileSync('/bin/sh', argv, { encoding: 'utf8', env: {} }), /^(.*ulimit.*\n){3}$/);
});

t.test('settings that cannot work are refused', (t) => {
  const http = 'https://127.0.0.1:1/';
  const CASES = [
    [{ http, headers: { 'X Key': 'a' } }, /probe\.headers.*not a valid header name/],
    [{ http, headers: { 'X-Key': 'a\nb' } }, /X-Key: cannot be sent/],
    [{ http, headers: { 'Content-Length': 1 } }, /sets this header itself/],
    [{ http, headers: { Host: 'a', host: 'b' } }, /host: is already set/],
    [{ http, headers: { Host: 'https://shop.example' } }, /Host: expected a host name/],
    [{ http, headers: { Host: '' } }, /Host: expected a host name/],
    [{ tcp: 1, headers: { A: 'b' } }, /headers: is only for probe\.http/],
    [{ http: 'http://127.0.0.1:1/', tls: { ca: caFile } }, /tls: is only for .* https/],
    [{ http, tls: { ca: 'absent.pem' } }, /tls\.ca: ".*absent\.pem" does not exist/],
    [{ http, tls: { ca: 'plain.txt' } }, /tls\.ca: .* holds no certificate/],
    [{ http, tls: { servername: '127.0.0.1' } }, /servername: expected a host name/],
  ];
  for (const [config, message] of CASES) t.throws(() => load(config), { message });
  t.end();
});
