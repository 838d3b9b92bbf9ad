import {
  AckPolicy,
  DeliverPolicy,
  nanos,
  RetentionPolicy,
  type ConsumerInfo,
  type JetStreamManager,
  type StreamInfo,
} from 'nats';
import type { NatsSettings } from '../../contracts/settings.js';
import { overlap } from '../../contracts/subjects.js';
import type { Cursor, Intake } from '../port.js';
import { orNull } from './failures.js';
import { DIAGNOSES, ensureStream, subjectsOf } from './streams.js';

/** What a killed daemon had been sent comes back after this long. */
const ACK_WAIT_MS = 5000;
/** Under the 10,000 identities that the intake remembers, so that whatever comes back is known for a repeat. */
const UNACKNOWLEDGED_MAX = 4096;

/** The daemon's durable consumer, and the cursor from which a lost one is rebuilt. */
export class DurableConsumer {
  readonly name: string;

  constructor(
    private readonly manager: JetStreamManager,
    daemonName: string,
    private readonly settings: NatsSettings,
    private readonly intake: Intake,
    /** Once it aborts, the store behind the intake may be closed. */
    private readonly signal: AbortSignal,
  ) {
    this.name = `remedyd-${daemonName}`;
  }

  /** Finds or makes the stream and the consumer, and gives the stream's name. */
  async bind(replicas: number): Promise<string> {
    const { subject } = this.settings;
    const streamName = this.settings.stream ?? (await ensureStream(this.manager, { ...DIAGNOSES, replicas }, subject));
    const { stream, consumer } = await this.look(streamName);
    if (!stream) throw new Error(`stream ${streamName} does not exist`);
    if (!holds(stream, subject)) throw new Error(`stream ${streamName} does not hold that subject`);
    if (consumer && this.fits(consumer)) return streamName;
    // Older servers cannot change a consumer's filter. Its place was saved in the cursor by the look above.
    if (consumer) await this.manager.consumers.delete(streamName, this.name);
    const start = resumeAt(this.intake.cursor(), stream);
    await this.manager.consumers.add(streamName, {
      durable_name: this.name,
      filter_subject: subject,
      ack_policy: AckPolicy.Explicit,
      ack_wait: nanos(ACK_WAIT_MS),
      max_ack_pending: UNACKNOWLEDGED_MAX,
      ...(start === null
        ? { deliver_policy: DeliverPolicy.All }
        : { deliver_policy: DeliverPolicy.StartSequence, opt_start_seq: start }),
    });
    return streamName;
  }

  /** Saves the cursor, and says what is wrong if the consumer has to be bound again. */
  async check(streamName: string): Promise<string | null> {
    const { stream, consumer } = await this.look(streamName);
    if (!stream) return `stream ${streamName} is gone`;
    if (!holds(stream, this.settings.subject)) return `stream ${streamName} no longer holds that subject`;
    if (!consumer) return `consumer ${this.name} is gone`;
    return this.fits(consumer) ? null : `consumer ${this.name} was changed`;
  }

  private async look(streamName: string): Promise<{ stream: StreamInfo | null; consumer: ConsumerInfo | null }> {
    // In this order, a stream that is replaced between the two answers is never given the old consumer's place.
    const stream = await orNull(this.manager.streams.info(streamName), 'noStream');
    const consumer =
      stream && (await orNull(orNull(this.manager.consumers.info(streamName, this.name), 'noConsumer'), 'noStream'));
    this.signal.throwIfAborted();
    if (stream && consumer) {
      const sequence = Math.max(consumer.ack_floor.stream_seq, (consumer.config.opt_start_seq ?? 1) - 1);
      const moved = movedCursor(this.intake.cursor(), stream, sequence);
      if (moved) this.intake.saveCursor(moved);
    }
    return { stream, consumer };
  }

  private fits({ config }: ConsumerInfo): boolean {
    const pulled = !('deliver_subject' in config) && config.ack_policy === AckPolicy.Explicit;
    return pulled && config.filter_subject === this.settings.subject;
  }
}

function holds({ config }: StreamInfo, subject: string): boolean {
  const copiesOthers = config.mirror !== undefined || config.sources !== undefined;
  return copiesOthers || subjectsOf(config).some((held) => overlap(held, subject));
}

/** The cursor for `sequence` in `stream`, or null if `saved` already says the same. */
function movedCursor(saved: Cursor | null, stream: StreamInfo, sequence: number): Cursor | null {
  const { name, created } = readId(saved);
  if (name === stream.config.name && created === stream.created && saved?.sequence === sequence) return null;
  return { streamId: [stream.config.name, stream.created, stream.state.last_ts].join(' '), sequence };
}

/** The sequence at which a new consumer starts, or null for the beginning. */
function resumeAt(saved: Cursor | null, stream: StreamInfo): number | null {
  // A work queue drops what was acknowledged, and allows no other start than its beginning.
  if (!saved || !isSameStream(saved, stream) || stream.config.retention === RetentionPolicy.Workqueue) return null;
  // A stream that ends before the cursor was restored from a backup, and uses its sequence numbers again.
  return saved.sequence <= stream.state.last_seq ? saved.sequence + 1 : null;
}

/**
 * Server 2.9 gives a stream a new time of creation when it is edited between two restarts. Its messages still tell:
 * a stream that was made anew holds none as old as the newest that its predecessor had.
 */
function isSameStream(saved: Cursor, stream: StreamInfo): boolean {
  const { name, created, newest } = readId(saved);
  if (name !== stream.config.name) return false;
  return created === stream.created || Date.parse(stream.state.first_ts) <= Date.parse(newest);
}

function readId(cursor: Cursor | null): { name: string; created: string; newest: string } {
  const [name = '', created = '', newest = ''] = cursor?.streamId.split(' ') ?? [];
  return { name, created, newest };
}
