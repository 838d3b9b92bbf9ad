import { setTimeout as delay } from 'node:timers/promises';
import type { Log } from '../../contracts/log.js';
import { formatDuration } from '../../text/duration.js';
import { DeliveryError, isPermanent, type Channel } from './channel.js';
import { DeliveryStats } from './delivery-stats.js';
import { topicOf, type Message, type Topic } from './message.js';

const GIVE_UP_AFTER_MS = 86_400_000;
/** A page that has not been taken after this long goes to the next channel as well. */
const PATIENCE_MS = 60_000;
const FIRST_RETRY_MS = 500;
const LONGEST_RETRY_MS = 30_000;
const LONGEST_PAUSE_MS = 600_000;
const SENDS_MAX = 4;
const LETTERS_MAX = 5000;

export interface Parcel {
  readonly message: Message;
  readonly topic: Topic;
  readonly queuedAt: number;
}

interface Queued extends Parcel {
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
  /** The parcel was delivered or given up on. */
  finished(key: string): void;
  /** Nobody will see this page here, or not until the channel is mended. */
  refused(channel: string, topic: Topic): void;
  changed(): void;
}

/** One channel's queue. It keeps to the channel's pace, and within a topic nothing overtakes. */
export class ChannelQueue {
  readonly tally = new DeliveryStats();
  dropped = 0;
  private readonly queue = new Map<string, Queued>();
  private sends = 0;
  private pausedUntil = 0;
  /** The receiver takes nothing from us as we are configured. */
  private barred = false;
  /** When the pace would allow a whole burst again. */
  private restedAt = 0;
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
    return [...this.queue.values()].some((parcel) => parcel.topic.key === topic.key);
  }

  add(key: string, parcel: Parcel): void {
    if (this.queue.has(key)) return;
    this.queue.set(key, { ...parcel, failures: 0, retryAt: 0, overdue: false, sending: null });
    if (this.queue.size > LETTERS_MAX) {
      const all = [...this.queue];
      const [oldest] = all.find(([, { message }]) => message.type === 'notice') ?? all[0] ?? [key];
      this.drop(oldest, `more than ${LETTERS_MAX} messages are waiting`);
    }
    if (this.barred || this.pausedUntil - this.owner.now() > PATIENCE_MS) this.report(parcel);
    this.pump();
  }

  /** Something says that the channel may be mended, so what is waiting is tried at once. */
  revive(): void {
    this.pausedUntil = 0;
    this.barred = false;
    for (const parcel of this.queue.values()) Object.assign(parcel, { failures: 0, retryAt: 0 });
    this.pump();
  }

  /** Sends one message ahead of the queue, once. */
  async trial(message: Message): Promise<void> {
    const waitMs = this.pacedUntil() - this.owner.now();
    if (waitMs > LONGEST_RETRY_MS) throw new Error("too many tests are waiting for the service's rate limit");
    this.spend();
    if (waitMs > 0) await delay(waitMs, null, { ref: false });
    await this.attempt(message, topicOf(message.id, message));
    this.revive();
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

  private pacedUntil(): number {
    const { pace } = this.channel;
    return pace ? this.restedAt - (pace.burst - 1) * pace.everyMs : 0;
  }

  private spend(): void {
    this.restedAt = Math.max(this.restedAt, this.owner.now()) + (this.channel.pace?.everyMs ?? 0);
  }

  private pump(): void {
    clearTimeout(this.timer);
    while (!this.closed && this.queue.size > 0 && this.sends < (this.channel.pace ? 1 : SENDS_MAX)) {
      const now = this.owner.now();
      const openAt = Math.max(this.pausedUntil, this.pacedUntil());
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

  /** The oldest parcel that may go now, a notice only if there is no other; or else when one may. */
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
    const { state, error: before } = this.tally.view;
    try {
      await this.channel.send(message, topic);
      this.tally.succeeded();
      if (state === 'failing') this.owner.log.info({ channel: this.name }, `${this.name} takes messages again`);
    } catch (error) {
      const why = this.owner.describe(error);
      this.tally.failed(why, isPermanent(error));
      const fields = { channel: this.name, page: message.id };
      this.owner.log[why === before ? 'debug' : 'warn'](fields, `${this.name} did not take a message: ${why}`);
      throw error;
    } finally {
      this.owner.changed();
    }
  }

  private async send(key: string, parcel: Queued): Promise<void> {
    try {
      await this.attempt(parcel.message, parcel.topic);
      this.barred = false;
      this.queue.delete(key);
      this.owner.finished(key);
    } catch (error) {
      this.failed(key, parcel, error);
    }
    parcel.sending = null;
    this.sends--;
    this.pump();
  }

  private failed(key: string, parcel: Queued, error: unknown): void {
    const now = this.owner.now();
    const waitMs = Math.min(FIRST_RETRY_MS * 2 ** parcel.failures++, LONGEST_RETRY_MS);
    parcel.retryAt = now + waitMs;
    if (error instanceof DeliveryError) {
      if (error.fault === 'busy') {
        this.pausedUntil = now + Math.min(Math.max(error.retryAfterMs, waitMs), LONGEST_PAUSE_MS);
      } else if (error.fault === 'message') {
        this.drop(key, `it was refused: ${this.owner.describe(error)}`);
        this.report(parcel);
      } else {
        this.barred = true;
        this.pausedUntil = error.fault === 'gone' ? Infinity : now + LONGEST_PAUSE_MS;
        for (const each of this.queue.values()) this.report(each);
      }
    }
    this.reportOverdue(now);
    if (now - parcel.queuedAt > GIVE_UP_AFTER_MS)
      this.drop(key, `it has failed for ${formatDuration(GIVE_UP_AFTER_MS)}: ${this.owner.describe(error)}`);
  }

  private reportOverdue(now: number): void {
    for (const parcel of this.queue.values()) {
      if (parcel.overdue || Math.max(now, this.pausedUntil) - parcel.queuedAt <= PATIENCE_MS) continue;
      parcel.overdue = true;
      this.report(parcel);
    }
  }

  private report({ message, topic }: Parcel): void {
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
