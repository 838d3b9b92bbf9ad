import { ChannelQueue, type ChannelQueueOwner } from './channel-queue.js';
import type { Channel } from './channel.js';
import { topicOf, type Message, type Topic } from './message.js';
import { NATS_CHANNEL } from './settings.js';

/** One message on its way to one channel. */
export interface QueuedMessage {
  /** `notify.<name>`, or `nats`. */
  readonly channel: string;
  readonly page: Message;
  /** Left out, the topic is the incident. */
  readonly topic?: Topic;
  readonly queuedAt: number;
}

export interface OutboxOwner extends Omit<ChannelQueueOwner, 'finished'> {
  /** Oldest first. */
  readonly messages: ReadonlyMap<string, QueuedMessage>;
  set(key: string, row: QueuedMessage | null): void;
  /** Calls back once what was set is on disk, or is known not to get there. */
  afterSync(work: () => void): void;
}

const storedName = (name: string): string => (name === NATS_CHANNEL ? 'nats' : `notify.${name}`);

/** Stores each message until its channel has taken it. Every channel has a queue of its own, so none holds up another. */
export class Outbox {
  private readonly byStoredName = new Map<string, ChannelQueue>();
  private readonly unsynced = new Set<string>();

  constructor(private readonly owner: OutboxOwner) {}

  queue(name: string): ChannelQueue | undefined {
    return this.byStoredName.get(storedName(name));
  }

  configure(channels: ReadonlyMap<string, Channel>): void {
    const { owner, byStoredName } = this;
    const kept = new Set([...channels.keys()].map(storedName));
    for (const [name, queue] of byStoredName) {
      if (kept.has(name)) continue;
      byStoredName.delete(name);
      queue.discard('the channel is no longer configured');
    }
    for (const [name, channel] of channels) {
      const queue =
        this.queue(name) ?? new ChannelQueue(name, channel, { ...owner, finished: (key) => this.forget(key) });
      byStoredName.set(storedName(name), queue);
      queue.channel = channel;
      queue.retryNow();
    }
    for (const key of [...owner.messages.keys()]) if (!this.unsynced.has(key)) this.release(key);
  }

  /** Stores the message, and lets it go once it is on disk. */
  post(name: string, message: Message, topic?: Topic): void {
    const channel = storedName(name);
    const key = `${message.id} ${channel}${topic ? ` ${topic.key}` : ''}`;
    this.owner.set(key, { channel, page: message, topic, queuedAt: this.owner.now() });
    this.unsynced.add(key);
    this.owner.afterSync(() => {
      this.unsynced.delete(key);
      this.release(key);
    });
  }

  /** Sends an open page again, unless something on that topic is still waiting. It is not stored. */
  refresh(name: string, message: Message, topic: Topic): void {
    const queue = this.queue(name);
    if (queue && !queue.holds(topic)) queue.add(`again ${topic.key}`, { message, topic, queuedAt: this.owner.now() });
  }

  async close(): Promise<void> {
    await Promise.all([...this.byStoredName.values()].map((queue) => queue.close()));
  }

  private release(key: string): void {
    const row = this.owner.messages.get(key);
    if (!row) return;
    const { channel, page: message, topic = topicOf(message.incident?.id ?? message.id, message), queuedAt } = row;
    const queue = this.byStoredName.get(channel);
    if (queue) {
      queue.add(key, { message, topic, queuedAt });
      return;
    }
    const said = `gave up on a message to ${channel}, as the channel is no longer configured. It said: ${message.summary}`;
    this.owner.log.error({ channel, page: message.id }, said);
    this.forget(key);
  }

  private forget(key: string): void {
    if (this.owner.messages.has(key)) this.owner.set(key, null);
  }
}
