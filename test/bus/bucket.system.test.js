import t from 'tap';
import { createNatsBus } from '../../dist/bus/nats/bus.js';
import { startCluster } from '../rigs/nats-cluster.js';
import { startNats } from '../rigs/nats.js';
import { until } from '../rigs/until.js';

const ignore = () => undefined;
const log = { debug: ignore, info: ignore, warn: ignore, error: ignore };

async function bucketOn(t, options, replicas) {
  const nats = await startNats(t, options);
  if (!nats) return null;
  const bus = createNatsBus('main', { servers: [nats.url], subject: 'in', replicas }, log);
  t.teardown(() => bus.close());
  return bus.bucket({ name: 'TEST', maxBytes: 100_000, keepMs: null });
}

t.test('of those who write at one revision, one wins', async (t) => {
  const bucket = await bucketOn(t, {}, 3);
  if (!bucket) return;
  t.equal(await bucket.get('key'), null, 'a lone server makes the bucket, whatever the replicas');
  for (const revision of [0, 1]) {
    const stored = await Promise.all([1, 2, 3].map((writer) => bucket.put('key', { writer }, revision)));
    t.equal(stored.filter(Boolean).length, 1);
    t.match(await bucket.get('key'), { body: { writer: stored.indexOf(true) + 1 }, revision: revision + 1 });
  }
  t.same(await bucket.keys(), ['key']);
});

t.test('on a cluster too, though the writes are agreed on only after they are let in', async (t) => {
  const cluster = await startCluster(t);
  if (!cluster) return;
  const bus = createNatsBus('main', { servers: cluster.urls, subject: 'in' }, log);
  t.teardown(() => bus.close());
  const bucket = bus.bucket({ name: 'TEST', maxBytes: 100_000, keepMs: null });
  await until(() => bucket.put('first', {}).catch(() => false));
  const winners = [];
  for (let round = 0; round < 20; round++) {
    const revision = (await bucket.get('key'))?.revision ?? 0;
    const stored = await Promise.all([1, 2, 3].map((writer) => bucket.put('key', { writer }, revision)));
    winners.push(stored.filter(Boolean).length);
  }
  t.same(winners, Array(20).fill(1));
});

t.test('a server without JetStream is named as the cause', async (t) => {
  const bucket = await bucketOn(t, { jetstream: false });
  if (bucket) await t.rejects(bucket.get('key'), /this NATS has no JetStream/);
});
