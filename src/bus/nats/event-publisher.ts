import type { Log } from '../../contracts/log.js';
import { subjects } from '../../contracts/subjects.js';
import { pause } from '../../sys/pause.js';
import { encodeJson } from '../json.js';
import type { Connection } from './connection.js';
import { causeOf, FailureLog, isApiError, isDenied } from './failures.js';
import type { Link } from './link.js';
import { ensureStream, EVENTS, replicasOn } from './streams.js';

const CHECK_INTERVAL_MS = 5000;
const QUEUE_MAX_MESSAGES = 1000;
const QUEUE_MAX_BYTES = 4 * 1024 * 1024;

interface Announcement {
  readonly subject: string;
  readonly data: Uint8Array;
  readonly id: string | undefined;
}

/** What the daemon sends out, and the stream that keeps it. */
export class EventPublisher {
  /** Resolves when the newest connection has had its first look at the event stream. */
  prepared: Promise<void> = Promise.resolve();
  private readonly queue: Announcement[] = [];
  private queuedBytes = 0;
  private open: Connection | null = null;
  private readonly streamTrouble: FailureLog;
  private readonly sendTrouble: FailureLog;

  constructor(
    private readonly link: Link,
    private readonly name: string,
    private readonly replicas: number | undefined,
    log: Log,
  ) {
    this.streamTrouble = new FailureLog(log);
    this.sendTrouble = new FailureLog(log);
    link.use((connection) => {
      this.prepared = this.check(connection);
      void this.prepared.then(() => this.keepChecking(connection));
    });
  }

  async publish(subject: string, body: object, id?: string): Promise<void> {
    const connection = this.link.current;
    if (!connection) throw new Error(this.link.absence);
    await this.prepared;
    await connection.publish(subject, body, id, () => this.ensure(connection));
  }

  announce(subject: string, body: object, id?: string): void {
    const data = encodeJson(body);
    this.queue.push({ subject, data, id });
    this.queuedBytes += data.length;
    this.drain();
    while (this.queue.length > QUEUE_MAX_MESSAGES || this.queuedBytes > QUEUE_MAX_BYTES) {
      this.queuedBytes -= this.queue.shift()?.data.length ?? 0;
      this.sendTrouble.report('too many events are waiting for NATS, so the oldest are dropped');
    }
  }

  private drain(): void {
    if (!this.open || this.open.nats.isClosed()) return;
    this.queuedBytes = 0;
    for (const { subject, data, id } of this.queue.splice(0)) {
      try {
        this.open.send(subject, data, { id });
        this.sendTrouble.clear();
      } catch (error) {
        this.sendTrouble.report(`a message for ${subject} was dropped: ${causeOf(error)}`);
      }
    }
  }

  private async keepChecking(connection: Connection): Promise<void> {
    while ((await pause(CHECK_INTERVAL_MS, connection.signal)) && this.link.current === connection)
      await this.check(connection);
  }

  private async check(connection: Connection): Promise<void> {
    try {
      await this.ensure(connection);
      this.streamTrouble.clear();
    } catch (error) {
      if (this.link.current !== connection) return;
      this.streamTrouble.report(`cannot set up stream ${EVENTS.name} for events and pages: ${causeOf(error)}`);
      // Waiting does not cure a refusal, and would also keep the events from those who listen live.
      if (!isDenied(error) && !isApiError(error, 'noRoom')) return;
    }
    if (connection.nats.isClosed()) return;
    this.open = connection;
    this.drain();
  }

  private async ensure(connection: Connection): Promise<void> {
    const manager = await connection.jetstream();
    if (!manager) return;
    const plan = { ...EVENTS, replicas: replicasOn(connection, this.replicas) };
    await ensureStream(manager, plan, subjects.page(this.name));
    await ensureStream(manager, plan, subjects.event(this.name, '*'));
  }
}
