import { once } from 'node:events';
import { connect } from 'node:net';
import t from 'tap';
import { fileProbe, probeRounds, running, shell } from '../daemon/children.js';
import { BIN, createSite } from '../rigs/daemon.js';
import { COSTLY } from './bodies.js';
import { ask, follow, secretOf, tokens } from './rig.js';

t.jobs = 2;

const ADMIN = secretOf('ann');
const CONFIG = {
  tokens: tokens({ ann: 'admin', bob: 'viewer' }),
  targets: { api: { ...shell('api'), probe: fileProbe('api') }, site: {} },
};

async function started(t, descriptors) {
  const site = await createSite(t);
  site.usual = {};
  site.configure(CONFIG);
  const limited = ['sh', '-c', `ulimit -n ${descriptors}; exec "$@"`, 'sh', process.execPath, BIN];
  await site.start({ argv: limited });
  return site;
}

/** A connection that says `words` and then nothing. */
async function stall(t, site, words) {
  const { hostname, port } = new URL(site.url);
  const socket = connect(port, hostname);
  t.teardown(() => socket.destroy());
  await once(socket, 'connect');
  socket.on('error', () => undefined).resume();
  socket.write(words);
  return socket;
}

const STALLS = {
  silent: '',
  'stuck in the head': 'GET /healthz HTTP/1.1\r\nHost: loc',
  'stuck in the body': 'POST /api/v1/sessions HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n{',
  'idle after a request': 'GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n',
};

// A limit of 256 and not the usual 1,024, which would take more descriptors than the test itself may have.
for (const [name, words] of Object.entries(STALLS)) {
  t.test(`more connections than descriptors, all ${name}, hold nothing up and are closed`, async (t) => {
    const site = await started(t, 256);
    const pid = await running(site, 'api');
    const stream = await follow(site, ADMIN);
    const sockets = [];
    while (sockets.length < 300) sockets.push(await stall(t, site, words));

    const options = { token: ADMIN, headers: { connection: 'close' }, body: { target: 'site', class: 'ambiguous' } };
    t.match(await ask(site, 'POST', '/api/v1/diagnoses', options), { status: 202, body: { stored: true } });
    await probeRounds(site, 'api', 5);
    await site.until(() => sockets.every(({ destroyed }) => destroyed));

    t.notOk(stream.ended, 'an event stream does not give way');
    t.same(site.starts('api'), [pid]);
    t.same(
      site.logs.filter(({ msg }) => /EMFILE/.test(msg)),
      [],
    );
    t.same(
      (await site.incidents()).map(({ target }) => target),
      ['site'],
    );
  });
}

const tally = (streams) => [200, 429].map((wanted) => streams.filter(({ status }) => status === wanted).length);
const followMany = (site, count, token) => Promise.all(Array.from({ length: count }, () => follow(site, token)));

t.test('of 60 event streams that are opened at once, a token gets 32', async (t) => {
  const site = await started(t, 1024);
  const streams = await followMany(site, 60, ADMIN);
  t.same(tally(streams), [32, 28]);
  t.match(await ask(site, 'GET', '/api/v1/events', { token: ADMIN }), {
    status: 429,
    headers: { 'retry-after': '15' },
    body: { reason: 'too-many-streams' },
  });
  t.equal((await follow(site, secretOf('bob'))).status, 200);
  streams.find(({ status }) => status === 200).close();
  await site.until(async () => (await follow(site, ADMIN)).status === 200);
});

t.test('event streams take at most half of the connections', async (t) => {
  const site = await started(t, 256);
  t.same(tally(await followMany(site, 20, ADMIN)), [20, 0]);
  t.same(tally(await followMany(site, 20, secretOf('bob'))), [12, 8]);
});

t.test('costly bodies are answered, and the limits come before the parser', async (t) => {
  const site = await started(t, 1024);
  const pid = await running(site, 'api');
  const post = ({ path, headers, body }) => ask(site, 'POST', `/api/v1${path}`, { token: ADMIN, headers, body });
  for (const [name, { answer, ...message }] of Object.entries(COSTLY)) {
    t.match(await post(message), answer, name);
    // A parser would have called this malformed.
    if (answer.status === 413 && !message.headers)
      t.match(await post({ ...message, body: message.body.slice(0, -1) }), answer, `${name}, cut short`);
  }
  t.same(site.starts('api'), [pid]);
});
