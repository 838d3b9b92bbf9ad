import { once } from 'node:events';
import { createServer } from 'node:http';
import t from 'tap';
import { DeliveryError } from '../../../dist/features/paging/channel.js';
import { post } from '../../../dist/features/paging/http.js';
import { ChannelQueue } from '../../../dist/features/paging/channel-queue.js';
import { until } from '../../rigs/until.js';

/** A queue on a clock of the test's, whose channel fails with `error`. */
function failing(t, error) {
  const scene = { now: 0, refused: [] };
  const quiet = () => undefined;
  const owner = {
    log: { debug: quiet, info: quiet, warn: quiet, error: quiet },
    now: () => scene.now,
    describe: String,
    finished: quiet,
    changed: quiet,
    refused: (_, { key }) => scene.refused.push(key),
  };
  const queue = new ChannelQueue('phone', { send: () => Promise.reject(error) }, owner);
  t.teardown(() => queue.close());
  const page = async (key) => {
    const { failed } = queue.stats.view;
    queue.add(key, { message: { type: 'page', id: key }, topic: { key }, queuedAt: scene.now });
    await until(() => queue.stats.view.failed > failed);
  };
  return Object.assign(scene, { queue, page });
}

t.test('a page that a channel has not taken within a minute is passed on, and kept', async (t) => {
  const down = failing(t, new Error('no answer'));
  await down.page('a');
  t.same(down.refused, [], 'one failure may pass');
  down.now = 61_000;
  await down.page('b');
  t.same(down.refused, ['a'], 'and each has a minute of its own');
  t.equal(down.queue.waiting, 2);

  const busy = failing(t, new DeliveryError('HTTP 429', 'busy', 600_000));
  await busy.page('a');
  t.same(busy.refused, ['a'], 'a long rest is not waited out');
});

t.test('a receiver that quotes its address does not give away the secret in it', async (t) => {
  const server = createServer(({ url }, response) =>
    response.writeHead(404).end(`Route POST:${url} not found; no hook ${url.split(/[/?]/)[2]}`),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => server.close());
  const url = `http://127.0.0.1:${server.address().port}/hooks/Zk93hXq7LmP2?code=b81Qw0vT5s`;
  const { message } = await post({ url, headers: {}, timeoutMs: 60_000 }, '{}').catch((error) => error);
  t.match(message, /^HTTP 404: Route POST:\/hooks\/.* not found/);
  t.notMatch(message, /Zk93|b81Q/);
});
