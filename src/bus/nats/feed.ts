import type { Msg } from 'nats';
import type { Log } from '../../contracts/log.js';
import type { NatsSettings } from '../../contracts/settings.js';
import { onAbort, pause } from '../../sys/pause.js';
import type { BusStatus, Delivery, Intake } from '../port.js';
import type { Connection } from './connection.js';
import { DurableConsumer } from './consumer.js';
import { causeOf, FailureLog } from './failures.js';
import { headerOf, pull } from './pull.js';
import { replicasOn } from './streams.js';

const CHECK_INTERVAL_MS = 2000;
const RETRY_MS = 1000;
/** Only a plain subscription, which cannot hold the sender back, can reach this. */
const RECEIVING_MAX = 10_000;
const STARTING: BusStatus = { ready: false, detail: 'setting up the intake on NATS' };

/** Brings diagnoses from NATS to the intake: through the durable consumer or, without JetStream, as they pass. */
export class DiagnosisFeed {
  status = STARTING;
  private readonly receiving = new Map<string | symbol, Promise<boolean>>();
  private readonly trouble: FailureLog;
  private readonly losses: FailureLog;
  private readonly plainness: FailureLog;

  constructor(
    private readonly name: string,
    private readonly settings: NatsSettings,
    private readonly intake: Intake,
    private readonly log: Log,
  ) {
    this.trouble = new FailureLog(log);
    this.losses = new FailureLog(log);
    this.plainness = new FailureLog(log);
  }

  /** Feeds the intake until `signal` aborts, rebuilding whatever is lost on the way. */
  async run(connection: Connection, signal: AbortSignal): Promise<void> {
    onAbort([signal], () => (this.status = STARTING));
    while (!signal.aborted) {
      const ended = new AbortController();
      const forget = onAbort([signal], () => ended.abort());
      try {
        const manager = await connection.jetstream();
        const consumer = manager && new DurableConsumer(manager, this.name, this.settings, this.intake, signal);
        await (consumer ? this.fromStream(connection, consumer, ended) : this.asTheyPass(connection, ended));
      } catch (error) {
        if (connection.nats.isClosed()) return;
        this.fail(causeOf(error), signal);
      } finally {
        forget();
        ended.abort();
      }
      await pause(RETRY_MS, signal);
    }
  }

  /** Resolves when the intake has answered for all that it was given. */
  async idle(): Promise<void> {
    await Promise.all(this.receiving.values());
    // The acknowledgements follow a few promise turns behind.
    await new Promise(setImmediate);
  }

  private async fromStream(connection: Connection, consumer: DurableConsumer, ended: AbortController): Promise<void> {
    const stream = await consumer.bind(replicasOn(connection, this.settings.replicas));
    ended.signal.throwIfAborted();
    const stop = pull(connection, {
      stream,
      consumer: consumer.name,
      take: (delivery) => this.take(delivery),
      onBroken: (why) => ended.abort(new Error(why)),
    });
    onAbort([ended.signal], stop);
    await confirm(connection, ended.signal);
    this.plainness.clear();
    this.succeed(`taking diagnoses on ${this.settings.subject} from stream ${stream}`);
    for (;;) {
      await pause(CHECK_INTERVAL_MS, ended.signal);
      ended.signal.throwIfAborted();
      const fault = await consumer.check(stream);
      if (fault !== null) throw new Error(fault);
    }
  }

  private async asTheyPass(connection: Connection, ended: AbortController): Promise<void> {
    const { subject } = this.settings;
    const onMessage = async (message: Msg): Promise<void> => {
      const taken = await this.take({ body: message.data, header: headerOf(message), key: null, storedAtMs: null });
      if (!taken) this.losses.report('a diagnosis could not be stored, and without JetStream it will not come again');
      else if (this.receiving.size === 0) this.losses.clear();
    };
    const unsubscribe = connection.listen(
      subject,
      (message) => void onMessage(message),
      (error) => ended.abort(error),
    );
    onAbort([ended.signal], unsubscribe);
    await confirm(connection, ended.signal);
    this.plainness.report('NATS has no JetStream, so diagnoses that are published while remedyd is away are lost');
    this.succeed(`taking diagnoses on ${subject} with a plain subscription`);
    await new Promise<void>((resolve) => onAbort([ended.signal], resolve));
    ended.signal.throwIfAborted();
  }

  /** A slow store outlasts the ack wait, so a message may come again while its first delivery is being stored. */
  private async take(delivery: Delivery): Promise<boolean | null> {
    const key = delivery.key ?? Symbol();
    if (this.receiving.has(key) || this.receiving.size >= RECEIVING_MAX) return null;
    const receipt = this.intake.receive(delivery).catch((error: unknown) => {
      this.losses.report(`a diagnosis could not be handled: ${causeOf(error)}`);
      return false;
    });
    this.receiving.set(key, receipt);
    const taken = await receipt;
    this.receiving.delete(key);
    return taken;
  }

  private succeed(detail: string): void {
    this.status = { ready: true, detail };
    this.trouble.clear();
    this.log.info({}, detail);
  }

  private fail(cause: string, signal: AbortSignal): void {
    if (signal.aborted) return;
    this.status = { ready: false, detail: `cannot take diagnoses on ${this.settings.subject}: ${cause}` };
    this.trouble.report(this.status.detail);
  }
}

/** Waits until the server has read what was sent, and throws if that made `ended` abort. */
async function confirm(connection: Connection, ended: AbortSignal): Promise<void> {
  await connection.flush();
  ended.throwIfAborted();
}
