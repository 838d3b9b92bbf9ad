import type { IncidentEvent, IncidentSummary, Page } from '../../contracts/messages.js';
import type { Settings } from '../../contracts/settings.js';
import { subjects } from '../../contracts/subjects.js';
import { summarise } from '../../engine/incident-view.js';
import type { Reason } from '../../engine/reasons.js';
import type { Incident } from '../../engine/state.js';
import type { Channel } from '../../notify/channel.js';
import { composePage, composeResolution, type Sender } from '../../notify/compose.js';
import { Outbox } from '../../notify/outbox.js';
import { webhookChannel } from '../../notify/webhook.js';
import type { Deferred } from '../loop.js';
import type { Feature, Host } from './feature.js';

/** Tells the world: state changes as log lines and events, and pages through the outbox. */
export class NotifyFeature implements Feature {
  private readonly outbox: Outbox;
  private sender: Sender;

  constructor(private readonly host: Host) {
    const { store, log, idPrefix } = host;
    this.sender = { idPrefix, url: '', configFile: host.settings().file };
    this.outbox = new Outbox(
      {
        letters: store.tables.outbox,
        set: (key, letter) => store.set('outbox', key, letter),
        sync: () => store.sync(),
        now: () => store.now(),
      },
      log,
    );
  }

  connect(settings: Settings): void {
    this.sender = { ...this.sender, url: (settings.url ?? this.host.api.url).replace(/\/+$/, '') };
    const channels = new Map<string, Channel>();
    for (const [name, channel] of settings.notify.channels) channels.set(`notify.${name}`, webhookChannel(channel));
    if (settings.nats)
      channels.set('nats', (page) => this.host.bus.publish(subjects.page(settings.name), page, page.id));
    this.outbox.configure(channels);
  }

  get undelivered(): number {
    return this.host.store.tables.outbox.size;
  }

  announce(incident: Incident): Deferred {
    return () => {
      const summary = summarise(incident);
      const { id, target, state, reason, why } = summary;
      const { detail = null, actor = null } = incident.timeline.at(-1) ?? {};
      this.host.log[state === 'escalated' ? 'warn' : 'info'](
        { incident: id, target, class: incident.class, state, reason, detail, actor },
        `${target} #${id} ${state}: ${why}${detail === null ? '' : ` (${detail})`}`,
      );
      const eventId = `${this.sender.idPrefix}-${id}-e${incident.changes}`;
      const event: IncidentEvent = { v: 1, id: eventId, at: summary.updatedAt, state, reason, incident: summary };
      this.host.bus.announce(subjects.event(this.host.settings().name, state), event, eventId);
    };
  }

  page(incident: Incident, number: number, reasons: readonly Reason[]): Deferred {
    return this.send(composePage(this.sender, incident, number, reasons));
  }

  resolve(incident: Incident, number: number, pages: readonly number[]): Deferred {
    return this.send(composeResolution(this.sender, incident, number, pages));
  }

  acknowledge(_incident: Incident): Deferred | undefined {
    return undefined;
  }

  /** Tells the channels that take notices of this kind. `key` makes a repeat harmless, and `next` follows "remedyd". */
  notice(_notice: {
    kind: 'investigated' | 'fix-ready';
    key: string;
    incident: IncidentSummary;
    summary: string;
    next: string;
  }): void {}

  close(): Promise<void> {
    return this.outbox.close();
  }

  /** Every page is a log line too, which with no channel is all that it is. */
  private send(page: Page): Deferred {
    const release = this.outbox.add(page);
    return () => {
      const { type, id, reason, next, summary, incident } = page;
      const fields = { type, page: id, incident: incident.id, target: incident.target, reason, next };
      if (type === 'page') this.host.log.error(fields, `PAGE ${summary} Next: ${next}`);
      else this.host.log.info(fields, summary);
      if (!this.host.settings().nats) this.host.bus.announce(subjects.page(this.host.settings().name), page, id);
      release();
    };
  }
}
