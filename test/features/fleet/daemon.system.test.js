import { setTimeout as delay } from 'node:timers/promises';
import t from 'tap';
import { createSite } from '../../rigs/daemon.js';
import { startCluster } from '../../rigs/nats-cluster.js';
import { signal } from '../../rigs/processes.js';

t.setTimeout(400_000);

// It writes down when it begins and ceases to serve. It starts only while the file `gate` is absent.
const REPLICA = `
trap 'echo "down $(date +%s%N)" >> served; rm -f up; exit' TERM
while [ -e gate ]; do sleep 0.1; done
sleep 0.3
echo "up $(date +%s%N)" >> served; touch up
while :; do sleep 1000 & wait; done`;

const cluster = await startCluster(t);
const skip = !cluster;
const sites = [];
const WEB = { maxDisrupted: 1 };

function configure(site, web = WEB) {
  const { urls } = cluster;
  const first = sites.indexOf(site);
  site.configure({
    name: site.name,
    nats: { url: [...urls.slice(first), ...urls.slice(0, first)] },
    groups: { web },
    defaults: { caps: { max: 100 }, verify: { timeout: '5m', watch: '100ms' } },
    targets: {
      web: {
        group: 'web',
        process: { command: REPLICA },
        probe: { exec: ['test', '-e', 'up'], every: '500ms', timeout: '10s', startup: '5m' },
      },
    },
  });
}

const records = (site) =>
  site
    .read('served')
    .split('\n')
    .filter(Boolean)
    .map((line) => ({ up: line.startsWith('up'), at: BigInt(line.split(' ')[1]) }));
const starts = (site) => records(site).filter(({ up }) => up).length;
const serving = (site) => records(site).at(-1)?.up;

/** The most replicas that were down at once, by their own records, after each had first served. */
function mostDown() {
  const changes = sites.flatMap((site) => records(site).slice(1)).sort((x, y) => Number(x.at - y.at));
  let down = 0;
  return Math.max(0, ...changes.map(({ up }) => (down += up ? -1 : 1)));
}

// A source that calls a replica ill until it has been started again. It answers on the cluster, as a real one does.
const illAt = new Map();
const witness = await cluster?.connect();
witness?.subscribe('remedyd.reobserve.*', {
  callback(_, message) {
    const site = sites.find(({ name }) => message.subject.endsWith(`.watch-${name}`));
    const verdict = starts(site) > illAt.get(site) ? 'healthy' : 'unhealthy';
    message.respond(JSON.stringify({ nonce: message.json().nonce, verdict }));
  },
});

async function accuse(site) {
  illAt.set(site, starts(site));
  await site.diagnose({ target: 'web', class: 'crash', source: `watch-${site.name}` });
}

const recovered = (site) => site.until(() => starts(site) > illAt.get(site));
/** These waits are long, and quick polling would be most of what the test costs. */
const poll = (site, path, wanted) =>
  site.until(async () => {
    const view = await site.get(path);
    return wanted(view) ? view : delay(200, null);
  });
const fleet = (site, wanted) => poll(site, '/fleet', wanted);
const holders = ({ groups }) => groups[0].slots.map(({ daemon }) => daemon).join();
const waits = (site, reason) =>
  poll(site, '/targets/web', ({ incidents }) => incidents.some((each) => each.reason === reason));

async function calm() {
  for (const site of sites) {
    await poll(site, '/targets/web', ({ incidents }) => incidents.length === 0);
    await fleet(site, (view) => view.cluster === 'connected' && holders(view) === '');
  }
}

/** Leaves the site's replica down in the middle of its restart, holding the slot. */
async function stall(site) {
  site.write('gate');
  await accuse(site);
  await site.until(() => !serving(site));
}

for (const name of skip ? [] : ['a', 'b', 'c']) sites.push(Object.assign(await createSite(t), { name }));
const [a, b, c] = sites;

await t.test('every daemon is shown, and all that they create is on three nodes', { skip }, async (t) => {
  for (const site of sites) configure(site);
  await Promise.all(sites.map((site) => site.start()));
  for (const site of sites) await site.target('web');
  const view = await fleet(
    a,
    ({ daemons }) => daemons.filter(({ targets }) => targets[0].state === 'running').length === 3,
  );
  t.match(view, {
    cluster: 'connected',
    daemons: sites.map(({ name, url }) => ({ name, url, state: 'live', targets: [{ name: 'web', group: 'web' }] })),
    groups: [{ name: 'web', maxDisrupted: 1, disagreement: null }],
  });
  for (const stream of ['REMEDYD', 'REMEDYD_EVENTS', 'KV_REMEDYD_GROUPS', 'KV_REMEDYD_DAEMONS'])
    t.ok(await cluster.replicated(stream), stream);
  await calm();
});

await t.test('replicas that are all ill at once are restarted one by one', { skip }, async (t) => {
  await Promise.all(sites.map(accuse));
  await Promise.all(sites.map(recovered));
  await calm();
  t.equal(mostDown(), 1);
});

await t.test('the limit holds while the holder is killed and the leading node is lost', { skip }, async (t) => {
  await stall(a);
  await Promise.all([b, c].map(accuse));
  for (const site of [b, c]) await waits(site, 'group-full');
  const { stdout } = await b.cli('status', '--fleet');
  t.match(stdout, /Group web: 1 of 1 slots taken\n {2}web on a, granted/);
  t.match(stdout, new RegExp(`^c +live +${c.url}`, 'm'));

  const leader = await cluster.leaderOf('KV_REMEDYD_GROUPS');
  await Promise.all([a.stop('SIGKILL'), c.stop('SIGKILL'), leader.stop('SIGKILL')]);
  await Promise.all([a.start(), c.start()]);
  for (const site of sites) await fleet(site, (view) => view.cluster === 'connected' && holders(view) === 'a');
  a.remove('gate');
  await Promise.all(sites.map(recovered));
  await calm();
  t.equal(mostDown(), 1, 'two nodes of three are enough');
  await leader.start();
  await cluster.replicated('KV_REMEDYD_GROUPS');
});

await t.test("a dead holder's slot expires, and it takes it up again when it is back", { skip }, async (t) => {
  configure(a, { ...WEB, slotTtl: '10s' });
  await a.api('POST', '/reload');
  await stall(a);
  await accuse(b);
  await waits(b, 'group-full');
  await a.stop('SIGKILL');
  await recovered(b);
  await b.until(() =>
    [b, c].some(({ logs }) => logs.some(({ msg }) => /silent daemon a .*web may still be down/.test(msg))),
  );
  t.match(await fleet(c, ({ daemons }) => daemons[0].state === 'silent'), { daemons: [{ name: 'a', url: a.url }] });
  await a.start();
  t.match(await fleet(c, (view) => holders(view) === 'a'), { groups: [{ slots: [{ forced: true }] }] });
  a.remove('gate');
  await calm();
});

await t.test('the strictest limits hold, and the cap is shared', { skip }, async (t) => {
  configure(a, { ...WEB, maxDisrupted: 3, caps: { max: 1, window: '1h' } });
  await a.api('POST', '/reload');
  await b.logged(/disagree on group web.*a has maxDisrupted 3/);
  await accuse(b);
  await recovered(b);
  await accuse(c);
  await waits(c, 'group-cap');
  t.match(await fleet(a, ({ daemons }) => daemons[2].needsPersonCount === 1), {
    daemons: [{}, {}, { needsPerson: [{ target: 'web', reason: 'group-cap' }] }],
    groups: [{ maxDisrupted: 1, caps: { max: 1, left: 0 }, disagreement: /b has maxDisrupted 1 and no cap/ }],
  });
  t.equal(starts(c), illAt.get(c));
  t.equal((await c.api('POST', '/targets/web/restart')).status, 200);
  await recovered(c);
  t.pass("a person's restart is not held by the cap");
  configure(a);
  await a.api('POST', '/reload');
  await calm();
});

await t.test('without the cluster, the dead are restarted and the living are left alone', { skip }, async (t) => {
  await Promise.all(cluster.nodes.map((node) => node.stop('SIGKILL')));
  await accuse(b);
  await waits(b, 'fleet-unreachable');
  await b.logged(/group web cannot be reached, so actions that need a slot are held/);
  t.match(await b.get('/fleet'), { cluster: 'unreachable', detail: /NATS/, daemons: { length: 3 } });

  a.write('gate');
  const { pid } = await a.get('/targets/web');
  a.remove('up');
  signal(pid, 'SIGKILL');
  await a.target('web', (target) => target.pid !== null && target.pid !== pid);
  await Promise.all(cluster.nodes.map((node) => node.start()));
  await waits(b, 'group-full');
  t.equal(starts(b), illAt.get(b), 'the replica that died meanwhile has the slot');
  a.remove('gate');
  await recovered(b);
});

await t.test('a daemon that shuts down says so', { skip }, async (t) => {
  await fleet(c, (view) => view.cluster === 'connected');
  t.equal(await c.stop(), 0);
  t.ok(await fleet(a, ({ daemons }) => daemons[2].state === 'stopped'));
});
