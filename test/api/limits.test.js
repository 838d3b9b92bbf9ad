import { once } from 'node:events';
import { createServer, get } from 'node:http';
import t from 'tap';
import { admit } from '../../dist/api/guard.js';
import { loadSettings } from '../../dist/app/settings.js';
import { tokenDigest } from '../../dist/contracts/roles.js';
import { Keyring } from '../../dist/features/access/keyring.js';
import { EventStreams } from '../../dist/features/access/event-streams.js';
import { DaemonEvents } from '../../dist/daemon/events.js';
import { problemsOf, write } from '../config/files.js';
import { until } from '../rigs/until.js';

const SECRET = '0123456789abcdef';

t.test('tokens are checked with the configuration, and never shown', async (t) => {
  const cases = [
    [`tokens: { ann: { token: short-secret, roles: viewer } }`, /tokens.ann.token: must be at least 16/],
    [`tokens: { ann: { token: "${SECRET} x", roles: viewer } }`, /no spaces/],
    [`tokens: { ann: { roles: viewer } }`, /exactly one of token and sha256/],
    [`tokens: { ann: { sha256: abc, roles: viewer } }`, /64 hexadecimal/],
    [`tokens: { ann: { token: ${SECRET} } }`, /roles/],
    [`tokens: { ann: { token: ${SECRET}, roles: [] } }`, /at least one role/],
    [`tokens: { ann: { token: ${SECRET}, roles: [operater] } }`, /did you mean "operator"/],
    [`tokens: { ann: { token: ${SECRET}, roles: diagnoser } }`, /needs a source/],
    [`tokens: { ann: { token: ${SECRET}, roles: viewer, source: x } }`, /only a diagnoser/],
    [`tokens: { ann: { token: ${SECRET}, roles: diagnoser, source: remedyd-probe } }`, /reserved/],
    [
      `tokens: { a: { token: ${SECRET}, roles: viewer }, b: { sha256: ${tokenDigest(SECRET)}, roles: admin } }`,
      /same token as that of a/,
    ],
    ...['remedyd', 'Remedyd_probe', 'Admin', 'SIGHUP'].map((name) => [
      `tokens: { ${name}: { token: ${SECRET}, roles: viewer } }`,
      /would pass for/,
    ]),
    ['hosts: [https://box.example.test]', /no scheme/],
  ];
  for (const [yaml, problem] of cases) {
    const lines = problemsOf(`${yaml}\ntargets: {}`);
    t.match(lines, [problem], yaml);
    t.equal(lines.length, 1);
    t.notMatch(lines[0], new RegExp(`${SECRET}|short-secret`));
  }
  const file = write('tokens: { ann: { token: "${ANN}", roles: reviewer } }\ntargets: {}');
  const { settings } = loadSettings(file, { ANN: `${SECRET}\n` });
  t.match(settings.access.tokens, [{ name: 'ann', sha256: tokenDigest(SECRET), roles: ['viewer', 'reviewer'] }]);
  t.ok(settings.secrets.includes(SECRET));
});

t.test('metrics need a token unless both the peer and the listener are on loopback', async (t) => {
  const access = { reach: () => ({ url: 'http://127.0.0.1:7600', listen: '127.0.0.1', hosts: [] }) };
  const scrape = (remoteAddress, listensOnLoopback) => () =>
    admit({ headers: {}, socket: { remoteAddress } }, access, {
      path: '/metrics',
      route: { role: 'viewer' },
      listensOnLoopback,
    });
  for (const peer of ['127.0.0.1', '::1', '::ffff:127.0.0.1']) t.doesNotThrow(scrape(peer, true));
  t.throws(scrape('127.0.0.1', false), { status: 401 });
  t.throws(scrape('192.0.2.1', true), { status: 401 });
});

t.test("codes expire, and a token's oldest session makes room for its newest", async (t) => {
  const rows = new Map();
  const set = (key, row) => (row ? rows.set(key, row) : rows.delete(key));
  const keyring = new Keyring({ get: (key) => rows.get(key), set, entries: () => [...rows] });
  keyring.configure('root', [{ name: 'ann', sha256: tokenDigest(SECRET), roles: ['viewer'], source: null }]);
  const find = (token) => keyring.find(tokenDigest(token));
  const start = (token) => keyring.startSession(find(token), Infinity);
  const sessions = [start('root'), ...Array.from({ length: 51 }, () => start(SECRET))];
  t.same(
    sessions.slice(0, 3).map((token) => find(token)?.actor),
    ['admin', undefined, 'ann'],
  );
  t.equal(rows.size, 51);

  const { code, expiresAtMs } = keyring.issueCode(find(SECRET));
  const clock = t.capture(Date, 'now', () => expiresAtMs);
  const redeemed = keyring.redeem(code);
  clock.restore();
  t.equal(redeemed, undefined);
});

t.test('news is coalesced, readers are counted, and one who does not read is dropped', async (t) => {
  const news = new DaemonEvents();
  const streams = new EventStreams(news, (caller) => caller, 1024);
  const caller = { roles: ['viewer'] };
  const served = [];
  const server = createServer(({ url }, response) => {
    if (streams.add({ ...caller, actor: url }, response)) served.push(response);
    else response.writeHead(429).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => server.close().closeAllConnections());
  const connect = async (actor = 'ann') =>
    (await once(get(`http://127.0.0.1:${server.address().port}/${actor}`), 'response'))[0].on('error', () => undefined);

  await connect();
  let heard = '';
  (await connect()).on('data', (chunk) => (heard = (heard + chunk).slice(-1000)));
  for (let count = 0; count < 1000; count++) news.emit('target', 'api');
  news.emit('changed', 'checks');
  await until(() => heard.includes('checks'));
  t.equal(heard.match(/event: target/g).length, 1);

  for (let round = 0; !served[0].destroyed; round++) {
    news.emit('changed', 'x'.repeat(900_000), `round ${round}`);
    await until(() => heard.includes(`round ${round}`));
  }
  t.notOk(served[1].destroyed || served[1].writableEnded, 'the one who reads is kept');

  while ((await connect()).statusCode === 200);
  t.equal(served.length - 1, 32);
  t.equal((await connect('bob')).statusCode, 200);
  streams.close();
});
