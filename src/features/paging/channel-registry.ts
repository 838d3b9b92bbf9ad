import type { Settings } from '../../contracts/settings.js';
import { subjects } from '../../contracts/subjects.js';
import { messageOf } from '../../text/errors.js';
import type { ChannelQueue, ChannelQueueOwner } from './channel-queue.js';
import type { Channel } from './channel.js';
import type { Heartbeat } from './heartbeat.js';
import { Outbox, type QueuedMessage } from './outbox.js';
import type { PagingPort } from './port.js';
import { NATS_CHANNEL, type NotifySettings } from './settings.js';
import type { ChannelTrial, ChannelView } from './views.js';

/** The configured channels and the heartbeat: how each is reached, and how it fares. */
export class ChannelRegistry {
  readonly outbox: Outbox;
  heartbeat: Heartbeat | null = null;
  private services: typeof import('./channels/index.js') | undefined;
  private heartbeats: typeof import('./heartbeat.js') | undefined;

  constructor(
    private readonly host: PagingPort,
    refused: ChannelQueueOwner['refused'],
  ) {
    const { outbox, loop, log } = host;
    this.outbox = new Outbox({
      log,
      messages: outbox.rows as ReadonlyMap<string, QueuedMessage>,
      set(key, row) {
        outbox.set(key, row);
        loop.afterSync();
      },
      afterSync: (work) => loop.afterSync(work),
      now: () => loop.now(),
      describe: this.describe,
      changed: this.changed,
      refused,
    });
  }

  async prepare({ channels, heartbeat }: NotifySettings): Promise<void> {
    if (channels.size > 0) this.services ??= await import('./channels/index.js');
    if (heartbeat) this.heartbeats ??= await import('./heartbeat.js');
  }

  connect({ name, nats, notify }: Settings): void {
    const channels = new Map<string, Channel>();
    for (const [key, channel] of notify.channels)
      if (this.services) channels.set(key, this.services.createChannel(channel, name));
    if (nats) channels.set(NATS_CHANNEL, this.busChannel(subjects.page(name)));
    this.outbox.configure(channels);
    this.changed();

    const [wanted, running] = [notify.heartbeat, this.heartbeat?.settings];
    if (wanted?.url === running?.url && wanted?.everyMs === running?.everyMs) return;
    this.heartbeat?.stop();
    const owner = { log: this.host.log, describe: this.describe, changed: this.changed };
    this.heartbeat = wanted && this.heartbeats ? new this.heartbeats.Heartbeat(wanted, owner) : null;
  }

  channels(): ChannelView[] {
    const { channels } = this.host.settings().notify;
    return [...channels.keys(), NATS_CHANNEL].flatMap((name): ChannelView[] => {
      const queue = this.outbox.queue(name);
      if (!queue) return [];
      const { service, takes = ['pages'] as const, standby = false, next = null } = channels.get(name) ?? {};
      const { stats, waiting, dropped } = queue;
      return [{ name, kind: service?.kind ?? 'nats', takes, standby, next, ...stats.view, waiting, dropped }];
    });
  }

  async trial(name: string, success: string, work: (queue: ChannelQueue) => Promise<void>): Promise<ChannelTrial> {
    const queue = this.outbox.queue(name);
    if (!queue) return { name, ok: false, detail: 'no channel has that name' };
    return work(queue).then(
      () => ({ name, ok: true, detail: success }),
      (error: unknown) => ({ name, ok: false, detail: this.describe(error) }),
    );
  }

  close(): Promise<void> {
    this.heartbeat?.stop();
    return this.outbox.close();
  }

  private readonly describe = (error: unknown): string => this.host.redactor.clean(messageOf(error));
  private readonly changed = (): void => void this.host.events.emit('changed', 'channels');

  private busChannel(subject: string): Channel {
    const { bus } = this.host;
    return {
      send: (message) => bus.publish(subject, message, message.id),
      reach() {
        const { ready, detail } = bus.status();
        return ready ? Promise.resolve() : Promise.reject(new Error(detail));
      },
    };
  }
}
