import type { RecordTable } from '../../daemon/record-table.js';
import type { IncidentMessage } from './message.js';
import type { GroupingSettings } from './settings.js';

/** Long enough to see that a page is the first of a burst, and too short for a person to notice. */
const FIRST_WAIT_MS = 200;
const RELATED_WITHIN_MS = 60_000;
/** A burst that never goes quiet is sent after this many times its wait. */
const WAITS_MAX = 10;

export interface HeldMessage {
  readonly message: IncidentMessage;
  /** The channels that are not to get it. */
  readonly except?: readonly string[];
}

interface Burst {
  readonly beganAt: number;
  readonly members: HeldMessage[];
  /** Later messages about the members' incidents, which must not overtake them. */
  readonly followers: HeldMessage[];
  large: boolean;
  timer?: NodeJS.Timeout;
}

/** Messages are related when they say the same of different incidents. */
function relationOf({ notice, reason, incident, drill }: IncidentMessage): string {
  return `${notice ?? reason} ${incident.class} ${drill ?? false}`;
}

/** Holds pages and notices for a moment, in the store, so that related ones leave together. */
export class PageBatcher {
  private readonly bursts = new Map<string, Burst>();
  private readonly byIncident = new Map<string, Burst>();
  private readonly arrivals = new Map<string, number[]>();
  private settings: GroupingSettings | null = null;

  constructor(
    private readonly rows: RecordTable<HeldMessage>,
    private readonly now: () => number,
    /** Gets one message, or several that are to go as one. */
    private readonly deliver: (related: readonly HeldMessage[]) => void,
  ) {}

  get size(): number {
    return [...this.bursts.values()].flatMap(({ members, followers }) => [...members, ...followers]).length;
  }

  holds(incident: string): boolean {
    return this.byIncident.has(incident);
  }

  configure(settings: GroupingSettings): void {
    const first = this.settings === null;
    this.settings = settings;
    if (first) for (const [, held] of this.rows.entries()) this.offer(held);
  }

  offer(held: HeldMessage): void {
    const { type, id, incident } = held.message;
    const ahead = type === 'notice' ? undefined : this.byIncident.get(incident.id);
    if (ahead) {
      this.rows.set(id, held);
      ahead.followers.push(held);
    } else if (this.settings?.enabled && (type === 'page' || type === 'notice')) {
      this.rows.set(id, held);
      this.gather(held, this.settings);
    } else {
      this.leave([held]);
    }
  }

  /** Lets everything go now, and holds nothing more. */
  close(): void {
    this.settings &&= { ...this.settings, enabled: false };
    for (const [relation, burst] of this.bursts) this.end(relation, burst);
  }

  private gather(held: HeldMessage, { min, waitMs }: GroupingSettings): void {
    const now = this.now();
    const relation = relationOf(held.message);
    const recent = (this.arrivals.get(relation) ?? []).filter((at) => now - at < RELATED_WITHIN_MS);
    const arrivals = [...recent, now].slice(-min);
    this.arrivals.set(relation, arrivals);

    const burst = this.bursts.get(relation) ?? { beganAt: now, members: [], followers: [], large: false };
    this.bursts.set(relation, burst);
    burst.members.push(held);
    burst.large ||= arrivals.length >= min;
    if (held.message.type === 'page') this.byIncident.set(held.message.incident.id, burst);
    const quietMs = burst.large ? Math.min(waitMs, burst.beganAt + WAITS_MAX * waitMs - now) : FIRST_WAIT_MS;
    const count = burst.members.length;
    clearTimeout(burst.timer);
    // After a stall, timers run before the requests that came meanwhile are read, and those may belong to the burst.
    const endIfQuiet = (): void => {
      if (this.bursts.get(relation) === burst && (burst.members.length === count || quietMs <= 0))
        this.end(relation, burst);
    };
    burst.timer = setTimeout(() => setImmediate(endIfQuiet), Math.max(quietMs, 0));
  }

  private end(relation: string, { members, followers, large, timer }: Burst): void {
    clearTimeout(timer);
    this.bursts.delete(relation);
    for (const { message } of members) if (message.type === 'page') this.byIncident.delete(message.incident.id);
    if (large) this.leave(members);
    else for (const member of members) this.leave([member]);
    for (const follower of followers) this.offer(follower);
  }

  private leave(related: readonly HeldMessage[]): void {
    for (const { message } of related) if (this.rows.get(message.id)) this.rows.set(message.id, null);
    this.deliver(related);
  }
}
