import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { AckPolicy } from 'nats';
import { startNats } from '../rigs/nats.js';

const CONSUMER = fileURLToPath(new URL('consumer.js', import.meta.url));
const PUBLISHES_IN_FLIGHT = 500;

export const BARE = { name: 'bare JetStream consumer', subject: 'bare.diagnosis', stream: 'BARE' };
export const OURS = { name: 'remedyd', subject: 'remedyd.diagnosis.main', stream: 'REMEDYD' };

/** Targets that the orchestrator restarts when it is asked to. */
export function workers(total) {
  const entry = (_, at) => [`worker-${at}`, { controller: { name: 'orchestrator' } }];
  return Object.fromEntries(Array.from({ length: total }, entry));
}

export function crashOf(target, id) {
  const evidence = { status: 503, failures: 3 };
  const summary = 'the health check failed 3 times';
  return JSON.stringify({ id: `d-${id}`, source: 'orchestrator', target, class: 'crash', summary, evidence });
}

/** A NATS server, and an orchestrator on it that carries out every action and finds that it helped. */
export async function startOrchestrator(scope, onAction = () => {}) {
  const server = await startNats(scope);
  const nats = await server.connect();
  const answer = (subject, reply) =>
    nats.subscribe(subject, { callback: (_, message) => message.respond(JSON.stringify(reply(message.json()))) });
  answer('remedyd.act.orchestrator', ({ attempt, target }) => {
    onAction(target);
    return { attempt, result: 'done' };
  });
  answer('remedyd.reobserve.orchestrator', ({ nonce }) => ({ nonce, verdict: 'healthy' }));
  const [manager, jetstream] = [await nats.jetstreamManager(), nats.jetstream({ timeout: 60_000 })];

  return {
    url: server.url,
    publish: (subject, body) => jetstream.publish(subject, body),

    async publishAll(subject, total, bodyOf) {
      let next = 0;
      const lane = async () => {
        while (next < total) await jetstream.publish(subject, bodyOf(next++));
      };
      await Promise.all(Array.from({ length: PUBLISHES_IN_FLIGHT }, lane));
    },

    /** How many messages the stream's one consumer has yet to acknowledge. */
    async backlog(stream) {
      const [info] = await manager.consumers.list(stream).next();
      return info.num_pending + info.num_ack_pending;
    },

    /** Gives its pid. */
    async startBare(site, ...args) {
      await manager.streams.add({ name: BARE.stream, subjects: [BARE.subject] });
      await manager.consumers.add(BARE.stream, { durable_name: 'bare', ack_policy: AckPolicy.Explicit });
      const child = site.spawn(process.execPath, [CONSUMER, server.url, ...args]);
      await once(child.stdout, 'data');
      return child.pid;
    },
  };
}
