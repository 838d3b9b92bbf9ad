import { createHash } from 'node:crypto';
import { readdirSync, statSync } from 'node:fs';
import t from 'tap';
import { ROUTES } from '../../api/routes.js';
import { createSite } from '../../rigs/daemon.js';
import { ask, follow, secretOf, startCli, tokens } from '../../api/rig.js';

const TOKENS = {
  ...tokens({
    vera: 'viewer',
    olga: 'operator',
    rita: 'reviewer',
    both: { roles: ['operator', 'reviewer'] },
    mon: { roles: 'diagnoser', source: 'monitor' },
    prom: { roles: 'diagnoser', source: 'remedyd-alerts' },
    cron: { roles: 'diagnoser', source: 'remedyd-jobs' },
  }),
  root: { sha256: createHash('sha256').update(secretOf('root')).digest('hex'), roles: 'admin' },
};
const CONFIG = {
  tokens: TOKENS,
  url: 'https://health.example.test',
  hosts: ['Box.example.test'],
  targets: { site: {}, shop: {}, export: { job: { schedule: '0 3 1 1 *' } } },
};

const site = await createSite(t);
site.configure(CONFIG);
await site.start();
const admin = site.read('.remedyd/token').trim();
const as = (name, method, path, body, headers) =>
  ask(site, method, `/api/v1${path}`, { token: secretOf(name), body, headers });
const signIn = (body) => ask(site, 'POST', '/api/v1/sessions', { body });
const whoIs = (token) => ask(site, 'GET', '/api/v1/session', { token });
const pathOf = ({ path }) => path.replace(/\{\w+\}/g, 'nobody');
const guarded = ROUTES.filter(({ role }) => role !== null);

async function reload(changes) {
  site.configure({ ...CONFIG, ...changes });
  t.match(await as('root', 'POST', '/reload'), { status: 200 }, 'reloaded');
}

t.test('a wrong token gets 401 on every route', async (t) => {
  const open = ROUTES.filter(({ role }) => role === null).map(({ path }) => path);
  t.same(open.sort(), ['/', '/api/v1/sessions', '/app.css', '/app.js', '/healthz', '/icon.svg', '/readyz']);
  const wrong = [undefined, 'Bearer', `Bearer ${admin.slice(0, -1)}`, `Basic ${admin}`, `Bearer ${TOKENS.root.sha256}`];
  const letIn = [];
  for (const route of [...guarded, { method: 'GET', path: '/api/v1/unheard-of' }]) {
    for (const authorization of wrong.slice(route.path === '/metrics' ? 1 : 0)) {
      const { status, body, headers } = await ask(site, route.method, pathOf(route), {
        headers: authorization && { authorization },
      });
      const refused = status === 401 && body.reason === 'unauthorized' && headers['www-authenticate'] === 'Bearer';
      if (!refused) letIn.push(`${route.method} ${route.path}: ${status}`);
    }
  }
  t.same(letIn, []);
});

t.test('a wrong role gets 403 on every route, and the right one does not', async (t) => {
  const holds = {
    vera: ['viewer'],
    olga: ['viewer', 'operator'],
    rita: ['viewer', 'reviewer'],
    both: ['viewer', 'operator', 'reviewer'],
    mon: ['diagnoser'],
  };
  const wrong = [];
  for (const route of guarded) {
    for (const [name, roles] of Object.entries(holds)) {
      const may = roles.includes(route.role);
      // With no parameter to name nobody by, a post that is let in would be carried out.
      if (may && route.method === 'POST' && !route.path.includes('{')) continue;
      const { status, body } = await ask(site, route.method, pathOf(route), { token: secretOf(name) });
      const refused = status === 403 && body.reason === 'forbidden';
      if (refused === may || status === 401) wrong.push(`${name} on ${route.method} ${route.path}: ${status}`);
    }
  }
  t.same(wrong, []);
  const changesByViewers = guarded.filter(({ method, role }) => method === 'POST' && role === 'viewer');
  t.same(
    changesByViewers.map(({ path }) => path),
    ['/api/v1/signins', '/api/v1/session/end'],
  );
});

t.test("a diagnoser speaks only as its source, and a token's name is the actor", async (t) => {
  const diagnosis = { target: 'site', class: 'external-load' };
  const event = (source, data) => ({ specversion: '1.0', id: 'e1', type: 'ambiguous', subject: 'shop', source, data });
  const binary = (source) => ({
    'ce-specversion': '1.0',
    'ce-id': 'e2',
    'ce-type': 'ambiguous',
    'ce-subject': 'shop',
    'ce-source': source,
  });
  const batch = { 'content-type': 'application/cloudevents-batch+json' };
  const encoded = Buffer.from('{"source":"other"}').toString('base64');
  const claims = [
    [{ ...diagnosis, source: 'other' }],
    [{ ...diagnosis, source: 'Monitor', status: 'cleared' }],
    [event('other')],
    [event('monitor', { source: 'other' })],
    [event('monitor', { source: '' })],
    [{ ...event('monitor'), data_base64: encoded }],
    ['', binary('other')],
    [{ source: 'other' }, binary('monitor')],
    [[event('monitor'), event('other')], batch],
  ];
  for (const [body, headers] of claims) {
    const refusal = { status: 403, body: { reason: 'wrong-source', error: /only as the source "monitor"/ } };
    t.match(await as('mon', 'POST', '/diagnoses', body, headers), refusal, JSON.stringify(body));
  }
  t.same(await site.incidents(), [], 'not even the rightful part of a batch was taken');

  const own = [
    [diagnosis],
    [{ ...diagnosis, source: null }],
    [event('monitor')],
    ['', binary('monitor')],
    [[event('monitor')], batch],
  ];
  for (const [body, headers] of own) t.match(await as('mon', 'POST', '/diagnoses', body, headers), { status: 202 });
  t.same(
    (await site.incidents()).map(({ source }) => source),
    ['monitor', 'monitor'],
  );
  for (const body of ['{', '[]', { ...diagnosis, source: 7 }])
    t.match(await as('mon', 'POST', '/diagnoses', body), { status: 400 });

  const statuses = async (path, body) => {
    const answers = await Promise.all(['mon', 'prom', 'cron', 'root'].map((name) => as(name, 'POST', path, body)));
    return answers.map(({ status }) => status);
  };
  t.same(await statuses('/intake/alertmanager', { alerts: [] }), [403, 202, 403, 202]);
  t.same(await statuses('/jobs/export/checkin'), [403, 403, 200, 200]);
  t.same(await statuses('/diagnoses', diagnosis), [202, 400, 400, 202]);

  const { id } = await site.incident({ target: 'shop' });
  t.match((await as('olga', 'POST', `/incidents/${id}/ignore`)).body.timeline.at(-1), { actor: 'olga' });
});

t.test('other origins and foreign Host headers are refused, and sidecars and probes are not', async (t) => {
  const { host, port } = new URL(site.url);
  const foreign = `rebound.example.test:${port}`;
  const outcome = async (method, path, options) => {
    const { status, body, headers } = await ask(site, method, path, options);
    t.notOk(headers['access-control-allow-origin']);
    return body.reason ?? status;
  };
  const session = (headers) => outcome('POST', '/api/v1/sessions', { headers, body: { token: secretOf('vera') } });
  for (const name of [host, `localhost:${port}`, '[::1]:9', 'health.example.test', 'BOX.example.test.:8443']) {
    t.equal(await session({ host: name, origin: `http://${name}` }), 200, name);
  }
  t.equal(await session({ origin: 'https://health.example.test' }), 200, 'behind a proxy that rewrites Host');
  for (const name of [foreign, 'localhost.example.test', '127.0.0.1.example.test', 'not a host']) {
    t.equal(await session({ host: name }), 'foreign-host', name);
  }
  t.equal(await outcome('GET', '/', { headers: { host: foreign } }), 'foreign-host');
  for (const origin of ['https://other.example.test', 'null', 'http://127.0.0.1:1', 'http://health.example.test:81']) {
    t.equal(await outcome('POST', '/api/v1/reload', { token: admin, headers: { origin } }), 'foreign-origin', origin);
  }
  const rebound = { host: foreign, origin: `http://${foreign}` };
  t.equal(await outcome('GET', '/api/v1/status', { token: admin, headers: rebound }), 'foreign-origin');

  const sidecar = { host: 'remedyd.default.svc:7600' };
  t.equal(await outcome('GET', '/api/v1/status', { token: admin, headers: sidecar }), 200);
  t.equal(await outcome('GET', '/api/v1/status', { headers: sidecar }), 'unauthorized');
  for (const path of ['/healthz', '/readyz']) t.equal(await outcome('GET', path, { headers: sidecar }), 200);

  t.equal(await outcome('GET', '/metrics'), 200, 'a scrape from this machine needs no token');
  for (const headers of [{ host: foreign }, { 'x-forwarded-for': '192.0.2.1' }]) {
    t.equal(await outcome('GET', '/metrics', { headers }), 'unauthorized');
  }
});

t.test('the page is served under a strict policy', async (t) => {
  const types = {
    '/': 'text/html',
    '/app.js': 'text/javascript',
    '/app.css': 'text/css',
    '/icon.svg': 'image/svg+xml',
  };
  for (const [path, type] of Object.entries(types)) {
    const { status, headers, body } = await ask(site, 'GET', path);
    t.match(
      { status, headers },
      { status: 200, headers: { 'content-type': type, 'x-content-type-options': 'nosniff' } },
    );
    t.ok(body.length > 0);
    t.match(headers['content-security-policy'], /^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/);
    t.notMatch(headers['content-security-policy'], /unsafe|\*|https?:/);
    t.match(await ask(site, 'GET', path, { headers: { 'if-none-match': headers.etag } }), { status: 304 });
  }
  for (const path of ['/appxjs', '/%2e%2e%2fpackage.json'])
    t.match(await ask(site, 'GET', path), { status: 404 }, path);
});

t.test('a code signs in once, and signing out ends the session and its stream', async (t) => {
  const { code, url } = (await as('olga', 'POST', '/signins')).body;
  t.equal(url, `https://health.example.test/#/signin/${code}`);
  t.match(await whoIs(code), { status: 401 }, 'a code is no token');
  const { token, ...who } = (await signIn({ code })).body;
  t.same(who, { actor: 'olga', roles: ['viewer', 'operator'], expiresAt: who.expiresAt });
  t.same((await whoIs(token)).body, who);
  t.match(await signIn({ code }), { status: 401, body: { error: /remedyd open/ } });

  t.match(await signIn({ token }), { status: 403 }, 'a session cannot renew itself');
  t.match(await ask(site, 'POST', '/api/v1/signins', { token }), { status: 403 });
  t.match(await signIn({ token: secretOf('mon') }), { status: 403 });
  t.match(await signIn({ token: 'wrong' }), { status: 401 });
  for (const body of [{}, { code, token }, { code: 7 }, '{']) t.match(await signIn(body), { status: 400 });
  t.match(await as('olga', 'POST', '/session/end'), { status: 409, body: { reason: 'not-a-session' } });

  const stream = await follow(site, token);
  t.match(await ask(site, 'POST', '/api/v1/session/end', { token }), { status: 200 });
  t.match(await whoIs(token), { status: 401 });
  await site.until(() => stream.ended);
});

t.test('a reload revokes a token with its sessions, codes and streams', async (t) => {
  const [vera, olga] = await Promise.all(
    ['vera', 'olga'].map(async (name) => (await signIn({ token: secretOf(name) })).body.token),
  );
  const { code } = (await as('vera', 'POST', '/signins')).body;
  const [byToken, bySession, other] = await Promise.all(
    [secretOf('vera'), vera, olga].map((token) => follow(site, token)),
  );

  await reload({
    tokens: { ...TOKENS, vera: { ...TOKENS.vera, token: secretOf('new') }, olga: { ...TOKENS.olga, roles: 'viewer' } },
  });
  await site.until(() => byToken.ended && bySession.ended);
  for (const token of [secretOf('vera'), vera]) t.match(await whoIs(token), { status: 401 });
  t.match(await whoIs(secretOf('new')), { body: { actor: 'vera' } });
  t.same((await whoIs(olga)).body.roles, ['viewer'], 'a session has the roles that its token has now');
  t.notOk(other.ended);
  other.close();

  await reload({});
  t.match(await whoIs(vera), { status: 401 }, 'the session does not come back with the token');
  t.match(await signIn({ code }), { status: 401 });
});

t.test('the CLI works with a URL and a named token, and signs a browser in', async (t) => {
  const env = { REMEDYD_URL: `${site.url}/`, REMEDYD_TOKEN: secretOf('vera') };
  const cli = (more, ...args) => startCli(site, { ...env, ...more }, ...args).done;
  site.write('browser', '#!/bin/sh\necho "$1" > opened.tmp && mv opened.tmp opened\n', { mode: 0o755 });
  const [who, local, reloaded, tokenless, printed, opened] = await Promise.all([
    cli({}, 'whoami'),
    cli({}, 'whoami', '-c', site.file),
    cli({}, 'reload'),
    cli({ REMEDYD_TOKEN: '' }, 'status'),
    cli({}, 'open', '--print'),
    cli({ BROWSER: site.path('browser') }, 'open', '#1'),
  ]);
  t.match(who, { code: 0, stdout: 'vera: viewer\n' });
  t.match(local, { code: 0, stdout: /^admin: / });
  t.match(reloaded, { code: 1, stderr: 'this needs the role admin, and vera has viewer\n' });
  t.match(tokenless, { code: 2, stderr: /REMEDYD_TOKEN must be/ });
  const [, base, code] = /^(.*)\/#\/signin\/(\w+)\n$/.exec(printed.stdout);
  t.equal(base, site.url);
  t.match(await signIn({ code }), { body: { actor: 'vera' } });
  t.match(opened, { code: 0, stdout: /^Opened/ });
  t.match(await site.until(() => site.read('opened')), /\/#\/signin\/\w+\/incidents\/1\n/);
});

t.test('sessions outlive a kill, are stored as digests, and expire', async (t) => {
  const sessions = await Promise.all(
    [admin, secretOf('rita')].map(async (token) => (await signIn({ token })).body.token),
  );
  await site.stop('SIGKILL');
  site.configure({ ...CONFIG, sessions: { ttl: '1ms' } });
  await site.start();
  t.match(await Promise.all(sessions.map(whoIs)), [{ body: { actor: 'admin' } }, { body: { actor: 'rita' } }]);

  const files = readdirSync(site.stateDir, { recursive: true }).map((name) => `.remedyd/${name}`);
  const kept = [
    ...files.filter((name) => statSync(site.path(name)).isFile()).map(site.read),
    JSON.stringify(site.logs),
  ].join('\n');
  t.same(
    [...sessions, ...Object.keys(TOKENS).map(secretOf)].filter((secret) => kept.includes(secret)),
    [],
  );
  t.equal(statSync(site.path('.remedyd/token')).mode & 0o077, 0, 'only its owner can read the admin token');
  t.notOk(JSON.stringify(site.logs).includes(admin));

  const { token } = (await signIn({ token: admin })).body;
  await site.until(async () => (await whoIs(token)).status === 401);
});
