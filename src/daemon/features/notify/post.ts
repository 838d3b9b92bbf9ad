import { NATS_CHANNEL, type NotifySettings } from '../../../contracts/notify-settings.js';
import type { ChannelTrial, ChannelView } from '../../../contracts/notify-views.js';
import type { Settings } from '../../../contracts/settings.js';
import { subjects } from '../../../contracts/subjects.js';
import type { Channel } from '../../../notify/channel.js';
import type { Heartbeat } from '../../../notify/heartbeat.js';
import type { Lane, LaneOwner } from '../../../notify/lane.js';
import { Outbox } from '../../../notify/outbox.js';
import { messageOf } from '../../../text/errors.js';
import type { Host } from '../feature.js';

/** The configured channels and the heartbeat: how each is reached, and how it fares. */
export class Post {
  readonly outbox: Outbox;
  heartbeat: Heartbeat | null = null;
  private services: typeof import('../../../notify/services/index.js') | undefined;
  private heartbeats: typeof import('../../../notify/heartbeat.js') | undefined;

  constructor(
    private readonly host: Host,
    refused: LaneOwner['refused'],
  ) {
    const { store, loop, log } = host;
    this.outbox = new Outbox({
      log,
      letters: store.tables.outbox,
      set(key, letter) {
        store.set('outbox', key, letter);
        loop.afterSync();
      },
      afterSync: (work) => loop.afterSync(work),
      now: () => store.now(),
      describe: this.describe,
      changed: this.changed,
      refused,
    });
  }

  async prepare({ channels, heartbeat }: NotifySettings): Promise<void> {
    if (channels.size > 0) this.services ??= await import('../../../notify/services/index.js');
    if (heartbeat) this.heartbeats ??= await import('../../../notify/heartbeat.js');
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
      const lane = this.outbox.lane(name);
      if (!lane) return [];
      const { service, takes = ['pages'] as const, standby = false, next = null } = channels.get(name) ?? {};
      const { tally, waiting, dropped } = lane;
      return [{ name, kind: service?.kind ?? 'nats', takes, standby, next, ...tally.view, waiting, dropped }];
    });
  }

  async trial(name: string, success: string, work: (lane: Lane) => Promise<void>): Promise<ChannelTrial> {
    const lane = this.outbox.lane(name);
    if (!lane) return { name, ok: false, detail: 'no channel has that name' };
    return work(lane).then(
      () => ({ name, ok: true, detail: success }),
      (error: unknown) => ({ name, ok: false, detail: this.describe(error) }),
    );
  }

  close(): Promise<void> {
    this.heartbeat?.stop();
    return this.outbox.close();
  }

  private readonly describe = (error: unknown): string => this.host.redactor.clean(messageOf(error));
  private readonly changed = (): void => void this.host.news.emit('changed', 'channels');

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
