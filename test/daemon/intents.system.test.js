import t from 'tap';
import { connect } from '../../dist/client/index.js';
import { onNats, running, started } from './orchestrator.js';

t.jobs = 3;
const exec = { restart: 'echo $$ >> "$REMEDYD_TARGET.starts"; rm -f dead' };
const CRASH = { target: 'api', class: 'crash', source: 'test' };
const announce = (site, intent) => site.api('POST', '/intents', { target: 'api', ...intent });

t.test(
  'over NATS: a deploy is not fought, and what is still ill after it is mended',
  onNats({ targets: { 'worker-*': { exec } } }, async (t, { site, nats, peer }) => {
    const client = await connect({ url: nats.url, source: 'orchestrator' });
    t.teardown(() => client.close());
    client.onReobserve(({ target }) => (target === 'worker-1' || site.starts(target)[0] ? 'healthy' : 'unhealthy'));
    const workers = ['worker-1', 'worker-2'];
    for (const target of workers) {
      await client.announce({ target, intent: 'deploying', ttl: '1h' });
      await client.diagnose({ target, class: 'crash' });
      await site.incident({ target, state: 'waiting', reason: 'deploying' });
    }
    t.same(site.starts('worker-2'), []);
    await client.announce({ target: 'worker-1', intent: 'running' });
    // A publisher that wants no reply.
    peer.connection.publish('remedyd.intent.main', JSON.stringify({ target: 'worker-2', intent: 'running' }));
    await site.incident({ target: 'worker-1', state: 'resolved', reason: 'stale' });
    await site.incident({ target: 'worker-2', state: 'watching' });
    t.same(
      workers.map((name) => site.starts(name).length),
      [0, 1],
    );

    await t.rejects(
      client.announce({ target: 'db', intent: 'stopped' }),
      /refused the intent: no target is named "db"/,
    );
    await t.rejects(client.announce({ target: 'worker-1', intent: 'stopped', ttl: '10' }), /refused the intent: ttl/);
    await site.stop();
    await t.rejects(client.announce({ target: 'worker-1', intent: 'stopped' }), /no daemon named main/);
  }),
);

t.test('over the CLI: a stop holds through a kill of the daemon, until it is lifted', async (t) => {
  const site = await running(t, { targets: { api: { exec: { ...exec, status: '[ ! -e dead ]', every: '50ms' } } } });
  t.match(await site.cli('intent', 'api', 'stopped'), { code: 0 });
  site.write('dead');
  await site.stop('SIGKILL');
  await site.start();
  t.match(await site.get('/targets/api'), { state: 'stopped', intent: { intent: 'stopped', until: null } });
  await site.diagnose(CRASH);
  await site.incident({ state: 'waiting', reason: 'stopped' });
  t.same(site.starts('api'), []);

  t.match(await site.cli('intent', 'api', 'deploying', '--ttl', '1h', '--revision', 'v2'), { code: 0 });
  t.match(await site.get('/targets/api'), { state: 'deploying', generation: 'v2', intent: { until: /Z$/ } });
  t.match(await site.cli('intent', 'api', 'running'), { code: 0 });
  await started(site, 'api');

  for (const [args, cause] of [
    [['apj', 'stopped'], /no target is named "apj".*api/],
    [['api', 'gone'], /intent/],
    [['api', 'stopped', '--ttl', '10'], /ttl/],
  ]) {
    const { code, stderr } = await site.cli('intent', ...args);
    t.not(code, 0);
    t.match(stderr, cause);
  }
});

t.test('over HTTP: an intent ends with its ttl, and needs the token', async (t) => {
  const site = await running(t, { targets: { api: { exec: { ...exec, status: '[ ! -e dead ]', every: '50ms' } } } });
  const { status, body } = await announce(site, { intent: 'deploying', ttl: '2s' });
  t.equal(status, 200);
  site.write('dead');
  await started(site, 'api');
  t.ok(Date.now() >= Date.parse(body.intent.until) - 50, 'the dead target was left alone until then');
  t.equal((await announce(site, { intent: 'paused' })).status, 400);
  const anonymous = { method: 'POST', body: JSON.stringify({ target: 'api', intent: 'stopped' }) };
  t.equal((await fetch(`${site.url}/api/v1/intents`, anonymous)).status, 401);
});

t.test('a revision earns a fresh budget once, also across a restart', async (t) => {
  const site = await running(t, { targets: { api: { exec, caps: { max: 1 } } } });
  const left = async () => (await site.get('/targets/api')).budgets.restart.left;
  async function spend() {
    await site.diagnose(CRASH);
    await site.incident({ state: 'verifying' });
    await site.diagnose({ ...CRASH, status: 'cleared' });
    await site.incident({ state: 'watching' });
  }
  for (const revision of ['v1', 'v2']) {
    await spend();
    t.equal(await left(), 0);
    await announce(site, { intent: 'running', revision });
    t.equal(await left(), 1, `${revision} is new`);
  }
  await spend();
  await site.stop('SIGKILL');
  await site.start();
  for (const revision of ['v2', 'v1']) await announce(site, { intent: 'running', revision });
  t.equal(await left(), 0, 'neither earns a second one');
});
