import { connect } from 'nats';
import { startNats } from './nats.js';
import { freePort } from './processes.js';
import { until } from './until.js';

/**
 * Three real nats-servers as one JetStream cluster, which ends with the test. Null if the test was skipped.
 * Each of `nodes` is a server of rigs/nats.js with its `name`: `stop('SIGKILL')` loses it and `start()` brings it back.
 */
export async function startCluster(t) {
  const routes = [];
  while (routes.length < 3) {
    const route = `nats://127.0.0.1:${await freePort()}`;
    if (!routes.includes(route)) routes.push(route);
  }
  const nodes = [];
  for (const [index, route] of routes.entries()) {
    const name = `n${index}`;
    const args = ['-n', name, '--cluster_name', 'test', '--cluster', route, '--routes', routes.join(',')];
    const node = await startNats(t, { args });
    if (!node) return null;
    nodes.push(Object.assign(node, { name }));
  }
  const urls = nodes.map(({ url }) => url);

  /** Puts a question to the JetStream API through any node that is up, until the answer is truthy. */
  const ask = (question) =>
    until(async () => {
      const connection = await connect({ servers: urls, reconnect: false }).catch(() => null);
      try {
        return await question(await connection.jetstreamManager({ checkAPI: false, timeout: 1000 }));
      } catch {
        return null;
      } finally {
        await connection?.close();
      }
    });

  const cluster = {
    nodes,
    urls,
    ask,
    /** A connection that moves to another node when its own is lost, and is closed with the test. */
    connect: (extra) => nodes[0].connect({ servers: urls, ...extra }),
    /** The node that leads a stream, once there is one. */
    leaderOf: (stream) =>
      ask(async ({ streams }) => {
        const { leader } = (await streams.info(stream)).cluster;
        return nodes.find(({ name }) => name === leader);
      }),
    /** Waits until all three nodes have the whole of a stream. */
    replicated: (stream) =>
      ask(async ({ streams }) => {
        const { replicas } = (await streams.info(stream)).cluster;
        return replicas.length === 2 && replicas.every(({ current }) => current);
      }),
  };
  // Only a stream on all three shows that the cluster has a leader who knows every node.
  await ask(({ streams }) => streams.add({ name: 'FORMED', num_replicas: 3, storage: 'memory' }));
  return cluster;
}
