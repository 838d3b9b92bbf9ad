import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { pipeline } from 'node:stream';
import { setTimeout as delay } from 'node:timers/promises';
import t from 'tap';
import { readJson, RELEASES } from '../../compat/releases.js';
import { createSite } from '../../rigs/daemon.js';
import { startNats } from '../../rigs/nats.js';
import { signal } from '../../rigs/processes.js';

// The times are the defaults, so the tests mostly wait, side by side. To show that something does not page, a test
// waits for the page of a daemon that went silent later.
t.jobs = 6;
t.setTimeout(290_000);
const LONG = { timeout: 280_000 };
const PAGE_DEADLINE_MS = 120_000;

const OLD_REPORT = Object.values(
  readJson(RELEASES, '0.1.0/fleet/jetstream.json').find(({ config }) => config.name === 'KV_REMEDYD_DAEMONS').values,
)[0];

async function eventually(condition) {
  const deadline = performance.now() + PAGE_DEADLINE_MS;
  while (performance.now() < deadline) {
    const value = await condition();
    if (value) return value;
    await delay(250);
  }
  throw new Error(`never came true: ${condition}`);
}

const about = ({ incident }) => incident.key.replace('silent:', '');

async function startFleet(t) {
  const nats = await startNats(t);
  if (!nats) return null;
  const connection = await nats.connect();
  const sites = [];
  const sent = (type) =>
    sites.flatMap((site) => site.hook.messages.filter((each) => each.type === type).map((each) => ({ ...each, site })));
  const bucket = () => connection.jetstream().views.kv('REMEDYD_DAEMONS', { bindOnly: true });
  return {
    nats,
    connection,
    async join(name, config) {
      const site = await createSite(t);
      site.usual = {};
      site.configure({ name, nats: { url: nats.url }, targets: { web: null }, ...config });
      await site.start();
      await site.until(async () => (await site.get('/fleet')).cluster === 'connected');
      sites.push(Object.assign(site, { name }));
      return site;
    },
    /** Writes one report as release 0.1.0 wrote it. */
    reportAsOld: async (name, more) =>
      (await bucket()).put(`${name}-0`, JSON.stringify({ ...OLD_REPORT, name, ...more })),
    async keys() {
      const keys = [];
      for await (const key of await (await bucket()).keys()) keys.push(key);
      return keys;
    },
    page: (name) => eventually(() => sent('page').find((page) => about(page) === name)),
    resolution: (name) => eventually(() => sent('resolved').find((message) => about(message) === name)),
    paged: () => sent('page').map(about).sort(),
  };
}

/** A way to NATS that can be cut. */
async function startRelay(t, port) {
  const sockets = new Set();
  const relay = { open: true, cut };
  function cut() {
    relay.open = false;
    for (const socket of sockets) socket.destroy();
  }
  const server = createServer((socket) => {
    if (!relay.open) return socket.destroy();
    sockets.add(socket);
    pipeline(socket, connect(port, '127.0.0.1'), socket, () => sockets.delete(socket));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => {
    cut();
    server.close();
  });
  return Object.assign(relay, { url: `nats://127.0.0.1:${server.address().port}` });
}

t.test(
  'one of the others pages for a killed daemon, and resolves that after its own restart',
  { ...LONG },
  async (t) => {
    const fleet = await startFleet(t);
    if (!fleet) return;
    const published = [];
    fleet.connection.subscribe('remedyd.page.*', { callback: (_, message) => published.push(message.json()) });
    await fleet.join('no-channel', { notify: undefined });
    const [, , c] = await Promise.all(['a', 'b', 'c'].map((name) => fleet.join(name)));
    await c.stop('SIGKILL');

    const { site: pager, ...page } = await fleet.page('c');
    t.match(page, {
      reason: 'daemon-silent',
      summary: new RegExp(`^Daemon c is silent.*last heard at .* with 1 target; its address is ${c.url}`),
      next: `remedyd status --fleet -c ${pager.file}`,
    });
    t.match((await pager.cli('status', '--fleet')).stdout, /^c +SILENT/m);

    await pager.until(async () => (await pager.get('/status')).undeliveredPages === 0);
    await pager.stop('SIGKILL');
    await pager.start();
    await fleet.reportAsOld('later');
    await fleet.page('later');
    await c.start();
    t.same((await fleet.resolution('c')).resolves, [page.id]);
    t.same(fleet.paged(), ['c', 'later'], 'once, and not for the daemon that was quickly restarted');
    await eventually(() => published.some(({ type }) => type === 'resolved'));
    t.same(
      published.filter((each) => about(each) === 'c').map(({ type }) => type),
      ['page', 'resolved'],
    );
  },
);

t.test(
  'an orderly stop or a replacement pages nobody, and what is gone for good pages once',
  { ...LONG },
  async (t) => {
    const fleet = await startFleet(t);
    if (!fleet) return;
    const a = await fleet.join('a');
    await (await fleet.join('stopped')).cli('shutdown');
    await (await fleet.join('kept')).cli('shutdown', '--keep');
    await (await fleet.join('terminated')).stop('SIGTERM');
    await (await fleet.join('replaced')).stop('SIGKILL');
    await (await fleet.join('replaced')).stop('SIGTERM');
    await fleet.reportAsOld('gone');
    await fleet.page('gone');

    t.equal((await a.cli('reset', 'remedyd')).code, 0);
    await fleet.resolution('gone');
    await a.stop();
    await a.start();
    await fleet.join('newcomer');
    await fleet.reportAsOld('later');
    await fleet.page('later');
    t.same(fleet.paged(), ['gone', 'later']);
    await fleet.reportAsOld('later');
    t.ok(await fleet.resolution('later'), 'a daemon of 0.1.0 that reports again has returned');
  },
);

t.test('a daemon that is cut off or suspended is paged for, and pages for nobody', { ...LONG }, async (t) => {
  const fleet = await startFleet(t);
  if (!fleet) return;
  const relay = await startRelay(t, fleet.nats.port);
  await fleet.join('a');
  await fleet.join('cut-off', { nats: { url: relay.url } });
  const { daemon } = await fleet.join('suspended');
  relay.cut();
  signal(daemon.pid, 'SIGSTOP');
  await Promise.all(['cut-off', 'suspended'].map(fleet.page));
  relay.open = true;
  signal(daemon.pid, 'SIGCONT');
  await Promise.all(['cut-off', 'suspended'].map(fleet.resolution));
  await fleet.reportAsOld('later');
  await fleet.page('later');
  t.same(fleet.paged(), ['cut-off', 'later', 'suspended']);
});

t.test('an outage of NATS pages only for the daemon that died during it', { ...LONG }, async (t) => {
  const fleet = await startFleet(t);
  if (!fleet) return;
  const relay = await startRelay(t, fleet.nats.port);
  const a = await fleet.join('a');
  const b = await fleet.join('b', { nats: { url: relay.url } });
  const lost = await fleet.join('lost');
  const cluster = (site, state) => site.until(async () => (await site.get('/fleet')).cluster === state);
  relay.cut();
  await cluster(a, 'connected');
  await fleet.nats.stop('SIGKILL');
  await lost.stop('SIGKILL');
  // The outage has to outlast the time after which silence pages.
  await delay(35_000);
  await fleet.nats.start();
  // The first daemon back finds the other's report as it was before.
  await cluster(a, 'connected');
  relay.open = true;
  await cluster(b, 'connected');
  await fleet.connection.flush();
  await fleet.reportAsOld('later');
  await Promise.all(['later', 'lost'].map(fleet.page));
  t.same(fleet.paged(), ['later', 'lost']);
});

t.test(
  'when the daemon that paged dies too, its page names both, and all is resolved in the end',
  { ...LONG },
  async (t) => {
    const fleet = await startFleet(t);
    if (!fleet) return;
    await Promise.all(['a', 'b'].map((name) => fleet.join(name)));
    await fleet.reportAsOld('first');
    const { site: pager } = await fleet.page('first');
    await pager.until(async () => (await pager.get('/status')).undeliveredPages === 0);
    await pager.stop('SIGKILL');
    t.match(await fleet.page(pager.name), { summary: /also silent: first;/ });

    await fleet.join('first');
    await pager.start();
    await Promise.all(['first', pager.name].map(fleet.resolution));
    t.same(fleet.paged(), [pager.name, 'first']);
  },
);

t.test(
  'a daemon that was killed between its mark and its page sends the page when it is back',
  { ...LONG },
  async (t) => {
    const fleet = await startFleet(t);
    if (!fleet) return;
    const a = await fleet.join('a');
    await a.stop('SIGKILL');
    // No kill can be timed to fall between the two, so the test writes the mark.
    const [pagedBy] = await fleet.keys();
    await fleet.reportAsOld('marked', { silence: { pagedBy, heardAtMs: Date.now() } });
    await a.start();
    const page = await fleet.page('marked');
    await fleet.reportAsOld('marked');
    t.same((await fleet.resolution('marked')).resolves, [page.id]);
    t.same(fleet.paged(), ['marked']);
  },
);
