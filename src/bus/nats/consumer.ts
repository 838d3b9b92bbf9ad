import { AckPolicy, DeliverPolicy, nanos, type ConsumerInfo, type JetStreamManager, type StreamInfo } from 'nats';
import type { NatsSettings } from '../../contracts/settings.js';
import type { Intake } from '../port.js';
import { movedCursor, resumeAt } from './cursor.js';
import { orNull } from './failures.js';
import { DIAGNOSES, ensureStream, overlap, subjectsOf } from './streams.js';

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
