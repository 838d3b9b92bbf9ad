import { createNatsBus } from '../../dist/bus/nats/bus.js';
import { until } from '../rigs/until.js';

export const SUBJECT = 'remedyd.diagnosis.main';

export const parse = (body) => JSON.parse(Buffer.from(body).toString());

/** An intake that remembers all that it is given. Replace `answer` to refuse or to hold a message. */
export function recordingIntake(cursor = null) {
  const intake = {
    deliveries: [],
    answer: async () => true,
    numbers: () => intake.deliveries.map(({ body }) => parse(body).n),
    has: (n) => until(() => intake.numbers().includes(n)),
    receive(delivery) {
      intake.deliveries.push(delivery);
      return intake.answer(delivery);
    },
    cursor: () => cursor,
    saveCursor: (next) => void (cursor = next),
  };
  return intake;
}

/** A NATS bus that consumes into a recording intake, and is closed with the test. */
export function startBus(t, url, { name = 'main', intake = recordingIntake(), ...settings } = {}) {
  const lines = [];
  const at = (level) => (fields, message) => lines.push({ level, message, ...fields });
  const log = { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') };
  const bus = createNatsBus(name, { servers: [url].flat(), subject: `remedyd.diagnosis.${name}`, ...settings }, log);
  t.teardown(() => bus.close());
  bus.consume(intake);
  const reaches = (condition) =>
    until(() => condition(bus.status())).catch((error) => {
      throw new Error(`${error.message}; it is ${JSON.stringify(bus.status())}`);
    });
  return {
    bus,
    intake,
    lines,
    warnings: () => lines.filter(({ level }) => level === 'warn').map(({ message }) => message),
    ready: () => reaches(({ ready }) => ready),
    unready: (pattern) => reaches(({ ready, detail }) => !ready && pattern.test(detail)),
  };
}

/** A connection with the JetStream calls that tests make, as an orchestrator or an operator would. */
export async function peerOf(server, options) {
  const nats = await server.connect(options);
  const manager = await nats.jetstreamManager({ checkAPI: false });
  return {
    nats,
    streams: manager.streams,
    consumers: manager.consumers,
    store: (n, subject = SUBJECT) => nats.jetstream().publish(subject, JSON.stringify({ n })),
    count: async (stream) => (await manager.streams.info(stream)).state.messages,
    async watch(subject) {
      const seen = [];
      nats.subscribe(subject, { callback: (_, message) => seen.push(message) });
      await nats.flush();
      return seen;
    },
  };
}
