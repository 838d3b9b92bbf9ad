import type { Log } from '../../contracts/log.js';
import { messageOf } from '../../text/errors.js';
import { ChannelQueue, type ChannelQueueOwner } from './channel-queue.js';
import type { Channel } from './channel.js';
import { topicOf, type Message, type Topic } from './message.js';
import type { PagingPort } from './port.js';
import { NATS_CHANNEL } from './settings.js';
import type { ChannelTrial } from './views.js';

/** One message on its way to one channel. */
interface QueuedMessage {
  /** `notify.<name>`, or `nats`. */
  readonly channel: string;
  readonly page: Message;
  /** Left out, the topic is the incident. */
  readonly topic?: Topic;
  readonly queuedAt: number;
}

const storedName = (name: string): string => (name === NATS_CHANNEL ? 'nats' : `notify.${name}`);

/** Stores each message until its channel has taken it. Every channel has a queue of its own, so none holds up another. */
export class Outbox implements ChannelQueueOwner {
  readonly log: Log;
  private readonly byStoredName = new Map<string, ChannelQueue>();
  private readonly unsynced = new Set<string>();

  constructor(
    private readonly host: PagingPort,
    readonly refused: ChannelQueueOwner['refused'],
  ) {
    this.log = host.log;
  }

  queue(name: string): ChannelQueue | undefined {
    return this.byStoredName.get(storedName(name));
  }

  configure(channels: ReadonlyMap<string, Channel>): void {
    const { byStoredName } = this;
    const kept = new Set([...channels.keys()].map(storedName));
    for (const [name, queue] of byStoredName) {
      if (kept.has(name)) continue;
      byStoredName.delete(name);
      queue.discard('the channel is no longer configured');
    }
    for (const [name, channel] of channels) {
      const queue = this.queue(name) ?? new ChannelQueue(name, channel, this);
      byStoredName.set(storedName(name), queue);
      queue.channel = channel;
      queue.retryNow();
    }
    for (const key of [...this.host.outbox.rows.keys()]) if (!this.unsynced.has(key)) this.release(key);
    this.changed();
  }

  /** Stores the message, and lets it go once it is on disk. */
  post(name: string, message: Message, topic?: Topic): void {
    const channel = storedName(name);
    const key = `${message.id} ${channel}${topic ? ` ${topic.key}` : ''}`;
    this.host.outbox.set(key, { channel, page: message, topic, queuedAt: this.now() } satisfies QueuedMessage);
    this.unsynced.add(key);
    this.host.loop.afterSync(() => {
      this.unsynced.delete(key);
      this.release(key);
    });
  }

  /** Sends an open page again, unless something on that topic is still waiting. It is not stored. */
  refresh(name: string, message: Message, topic: Topic): void {
    const queue = this.queue(name);
    if (queue && !queue.holds(topic)) queue.add(`again ${topic.key}`, { message, topic, queuedAt: this.now() });
  }

  /** Tries one channel, outside its queue. It never rejects. */
  async trial(name: string, success: string, work: (queue: ChannelQueue) => Promise<void>): Promise<ChannelTrial> {
    const queue = this.queue(name);
    if (!queue) return { name, ok: false, detail: 'no channel has that name' };
    return work(queue).then(
      () => ({ name, ok: true, detail: success }),
      (error: unknown) => ({ name, ok: false, detail: this.describe(error) }),
    );
  }

  finished(key: string): void {
    const { outbox, loop } = this.host;
    if (!outbox.rows.has(key)) return;
    outbox.set(key, null);
    loop.afterSync();
  }

  readonly now = (): number => this.host.loop.now();
  readonly describe = (error: unknown): string => this.host.redactor.clean(messageOf(error));
  readonly changed = (): void => void this.host.events.emit('changed', 'channels');

  async close(): Promise<void> {
    await Promise.all([...this.byStoredName.values()].map((queue) => queue.close()));
  }

  private release(key: string): void {
    const row = this.host.outbox.rows.get(key) as QueuedMessage | undefined;
    if (!row) return;
    const { channel, page: message, topic = topicOf(message.incident?.id ?? message.id, message), queuedAt } = row;
    const queue = this.byStoredName.get(channel);
    if (queue) {
      queue.add(key, { message, topic, queuedAt });
      return;
    }
    const said = `gave up on a message to ${channel}, as the channel is no longer configured. It said: ${message.summary}`;
    this.log.error({ channel, page: message.id }, said);
    this.finished(key);
  }
}
