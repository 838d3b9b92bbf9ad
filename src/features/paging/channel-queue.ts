import { setTimeout as delay } from 'node:timers/promises';
import type { Log } from '../../contracts/log.js';
import { formatDuration } from '../../text/duration.js';
import { DeliveryError, isPermanent, type Channel } from './channel.js';
import { DeliveryStats } from './delivery-stats.js';
import { topicOf, type Message, type Topic } from './message.js';

const GIVE_UP_AFTER_MS = 86_400_000;
/** A page that has not been taken after this long goes to the next channel as well. */
const OVERDUE_MS = 60_000;
const FIRST_RETRY_MS = 500;
const LONGEST_RETRY_MS = 30_000;
const LONGEST_PAUSE_MS = 600_000;
const SENDS_MAX = 4;
const QUEUED_MAX = 5000;

/** A message that waits to be sent. */
export interface Delivery {
  readonly message: Message;
  readonly topic: Topic;
  readonly queuedAt: number;
}

interface Queued extends Delivery {
  failures: number;
  retryAt: number;
  overdue: boolean;
  sending: Promise<void> | null;
}

export interface ChannelQueueOwner {
  readonly log: Log;
  now(): number;
  /** An error as one line with no secret in it. */
  describe(error: unknown): string;
  /** The message was delivered or given up on. */
  finished(key: string): void;
  /** Nobody will see this page here, or not until the channel is mended. */
  refused(channel: string, topic: Topic): void;
  changed(): void;
}

/** One channel's queue. It keeps to the channel's rate limit, and sends the messages of a topic in order. */
export class ChannelQueue {
  readonly stats = new DeliveryStats();
  dropped = 0;
  private readonly queue = new Map<string, Queued>();
  private sends = 0;
  private pausedUntil = 0;
  /** The receiver refuses everything until its address or key is changed. */
  private misconfigured = false;
  /** When the rate limit would allow a whole burst again. */
  private refilledAt = 0;
  private timer: NodeJS.Timeout | undefined;
  private closed = false;

  constructor(
    private readonly name: string,
    public channel: Channel,
    private readonly owner: ChannelQueueOwner,
  ) {}

  get waiting(): number {
    return this.queue.size;
  }

  holds(topic: Topic): boolean {
    return [...this.queue.values()].some((delivery) => delivery.topic.key === topic.key);
  }

  add(key: string, delivery: Delivery): void {
    if (this.queue.has(key)) return;
    this.queue.set(key, { ...delivery, failures: 0, retryAt: 0, overdue: false, sending: null });
    if (this.queue.size > QUEUED_MAX) {
      const all = [...this.queue];
      const [oldest] = all.find(([, { message }]) => message.type === 'notice') ?? all[0] ?? [key];
      this.drop(oldest, `more than ${QUEUED_MAX} messages are waiting`);
    }
    if (this.misconfigured || this.pausedUntil - this.owner.now() > OVERDUE_MS) this.report(delivery);
    this.pump();
  }

  /** Something says that the channel may be mended, so what is waiting is tried at once. */
  retryNow(): void {
    this.pausedUntil = 0;
    this.misconfigured = false;
    for (const delivery of this.queue.values()) Object.assign(delivery, { failures: 0, retryAt: 0 });
    this.pump();
  }

  /** Sends one message ahead of the queue, once. */
  async trial(message: Message): Promise<void> {
    const waitMs = this.limitedUntil() - this.owner.now();
    if (waitMs > LONGEST_RETRY_MS) throw new Error("too many tests are waiting for the service's rate limit");
    this.spend();
    if (waitMs > 0) await delay(waitMs, null, { ref: false });
    await this.attempt(message, topicOf(message.id, message));
    this.retryNow();
  }

  /** Waits for what is in flight, since cutting a send short would make the next daemon send it again. */
  async close(): Promise<void> {
    this.closed = true;
    clearTimeout(this.timer);
    await Promise.all([...this.queue.values()].flatMap(({ sending }) => sending ?? []));
  }

  discard(why: string): void {
    void this.close();
    for (const key of this.queue.keys()) this.drop(key, why);
  }

  private limitedUntil(): number {
    const { rateLimit } = this.channel;
    return rateLimit ? this.refilledAt - (rateLimit.burst - 1) * rateLimit.everyMs : 0;
  }

  private spend(): void {
    this.refilledAt = Math.max(this.refilledAt, this.owner.now()) + (this.channel.rateLimit?.everyMs ?? 0);
  }

  private pump(): void {
    clearTimeout(this.timer);
    while (!this.closed && this.queue.size > 0 && this.sends < (this.channel.rateLimit ? 1 : SENDS_MAX)) {
      const now = this.owner.now();
      const openAt = Math.max(this.pausedUntil, this.limitedUntil());
      const next = openAt > now ? openAt : this.pick(now);
      if (typeof next === 'number') {
        if (next < Infinity) this.timer = setTimeout(() => this.pump(), Math.ceil(next - now));
        return;
      }
      this.sends++;
      this.spend();
      next[1].sending = this.send(...next);
    }
  }

  /** The oldest delivery that may go now, a notice only if there is no other; or else when one may. */
  private pick(now: number): [string, Queued] | number {
    const topics = new Set<string>();
    let notice: [string, Queued] | undefined;
    let wakeAt = Infinity;
    for (const entry of this.queue) {
      const [, { topic, message, sending, retryAt }] = entry;
      if (topics.has(topic.key)) continue;
      topics.add(topic.key);
      if (sending) continue;
      if (retryAt > now) wakeAt = Math.min(wakeAt, retryAt);
      else if (message.type === 'notice') notice ??= entry;
      else return entry;
    }
    return notice ?? wakeAt;
  }

  private async attempt(message: Message, topic: Topic): Promise<void> {
    const { state, error: before } = this.stats.view;
    try {
      await this.channel.send(message, topic);
      this.stats.succeeded();
      if (state === 'failing') this.owner.log.info({ channel: this.name }, `${this.name} takes messages again`);
    } catch (error) {
      const why = this.owner.describe(error);
      this.stats.failed(why, isPermanent(error));
      const fields = { channel: this.name, page: message.id };
      this.owner.log[why === before ? 'debug' : 'warn'](fields, `${this.name} did not take a message: ${why}`);
      throw error;
    } finally {
      this.owner.changed();
    }
  }

  private async send(key: string, delivery: Queued): Promise<void> {
    try {
      await this.attempt(delivery.message, delivery.topic);
      this.misconfigured = false;
      this.queue.delete(key);
      this.owner.finished(key);
    } catch (error) {
      this.failed(key, delivery, error);
    }
    delivery.sending = null;
    this.sends--;
    this.pump();
  }

  private failed(key: string, delivery: Queued, error: unknown): void {
    const now = this.owner.now();
    const waitMs = Math.min(FIRST_RETRY_MS * 2 ** delivery.failures++, LONGEST_RETRY_MS);
    delivery.retryAt = now + waitMs;
    if (error instanceof DeliveryError) {
      if (error.fault === 'busy') {
        this.pausedUntil = now + Math.min(Math.max(error.retryAfterMs, waitMs), LONGEST_PAUSE_MS);
      } else if (error.fault === 'message') {
        this.drop(key, `it was refused: ${this.owner.describe(error)}`);
        this.report(delivery);
      } else {
        this.misconfigured = true;
        this.pausedUntil = error.fault === 'gone' ? Infinity : now + LONGEST_PAUSE_MS;
        for (const each of this.queue.values()) this.report(each);
      }
    }
    this.reportOverdue(now);
    if (now - delivery.queuedAt > GIVE_UP_AFTER_MS)
      this.drop(key, `it has failed for ${formatDuration(GIVE_UP_AFTER_MS)}: ${this.owner.describe(error)}`);
  }

  private reportOverdue(now: number): void {
    for (const delivery of this.queue.values()) {
      if (delivery.overdue || Math.max(now, this.pausedUntil) - delivery.queuedAt <= OVERDUE_MS) continue;
      delivery.overdue = true;
      this.report(delivery);
    }
  }

  private report({ message, topic }: Delivery): void {
    if (message.type === 'page') this.owner.refused(this.name, topic);
  }

  private drop(key: string, why: string): void {
    const message = this.queue.get(key)?.message;
    if (!message) return;
    this.queue.delete(key);
    this.dropped++;
    const fields = { channel: this.name, page: message.id };
    this.owner.log.error(fields, `gave up on a message to ${this.name}, as ${why}. It said: ${message.summary}`);
    this.owner.finished(key);
  }
}
