import type { Incident } from '../../engine/incident-state.js';
import { PageBatcher, type HeldMessage } from './batcher.js';
import { composeGroup } from './compose-thread.js';
import type { Sender } from './compose.js';
import { wantedBy, wants } from './filter.js';
import { topicOf, type IncidentMessage } from './message.js';
import type { Outbox } from './outbox.js';
import type { PagingPort } from './port.js';
import type { NotifySettings } from './settings.js';
import { Threads } from './threads.js';

/** Decides which channel gets which message, and when. The outbox sends them. */
export class Pager {
  readonly threads: Threads;
  readonly batcher: PageBatcher;

  constructor(
    private readonly host: PagingPort,
    private readonly outbox: Outbox,
    private readonly sender: () => Sender,
  ) {
    this.batcher = new PageBatcher(host.table<HeldMessage>('notify-held'), outbox.now, (related) =>
      this.deliver(related),
    );
    this.threads = new Threads(host, outbox, sender);
    host.events.on('closed', ({ id }) => this.abandon(id));
  }

  configure({ channels, grouping }: NotifySettings): void {
    this.threads.configure(channels);
    this.batcher.configure(grouping);
  }

  offer(message: IncidentMessage, except?: readonly string[]): void {
    if (message.type === 'notice' && ![...this.threads.channels.values()].some((channel) => wants(channel, message)))
      return;
    this.batcher.offer({ message, except });
  }

  /** Lets no page outlive its incident, as one would whose incident was lost with damaged state. */
  sweep(): void {
    for (const [id] of this.threads.byIncident.entries()) this.abandon(id);
  }

  /** Gives an unanswered page to the channels that want it and never had it, as one that replaces a broken one. */
  catchUp(incident: Incident): void {
    if (incident.openPages.length === 0 || this.batcher.holds(incident.id)) return;
    const told = this.threads.channelsOf(incident.id);
    const missed = [...this.threads.channels].some(
      ([name, channel]) => !channel.standby && !told.includes(name) && wants(channel, { incident }),
    );
    const page = missed ? this.threads.reminder(incident.id) : null;
    if (page) this.offer(page, told);
  }

  close(): void {
    this.threads.close();
    this.batcher.close();
  }

  private abandon(id: string): void {
    if (!this.host.loop.state.incidents.has(id) && !this.batcher.holds(id)) this.threads.abandon(id);
  }

  private deliver(related: readonly HeldMessage[]): void {
    const first = related[0]?.message;
    if (first?.type === 'page') this.threads.page(related);
    else if (first?.type === 'resolved') this.threads.resolve(first);
    else if (first?.type === 'acknowledged') this.threads.acknowledge(first);
    else this.tell(related);
  }

  private tell(notices: readonly HeldMessage[]): void {
    for (const [name, channel] of this.threads.channels) {
      const notice = composeGroup(this.sender(), wantedBy(name, channel, notices));
      if (notice) this.outbox.post(name, notice, topicOf(notice.id, notice));
    }
  }
}
