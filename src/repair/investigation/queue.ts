import type { Investigation } from '../../contracts/investigation-views.js';
import { OWN_SOURCES } from '../../contracts/words.js';
import type { RecordTable } from '../../daemon/record-table.js';
import type { Incident } from '../../engine/incident-state.js';
import { DAY_MS, isSettled, pick, turnOf, type DailyLimit, type Turn, type Waiting } from './daily-limit.js';
import type { InvestigationPort } from './port.js';

const ASKED_MAX = 20;
const CLOSED_MAX = 20;
const RUNS_MAX = 2;

/** What is remembered of an open incident that has been investigated. */
interface InvestigatedIncident {
  readonly runs: number;
  /** How many pieces of evidence it had, if no cause was found in them. */
  readonly blankWith: number | null;
}

/** An incident that records a requested action or a deploy has no symptom until that goes wrong. */
function hasSymptom({ origin, evidence, attempts }: Incident): boolean {
  const asked = ['requested', 'declaration-changed', 'rollback-requested'].includes(origin);
  return !asked || evidence.length > 0 || attempts.some(({ outcome }) => outcome === 'failed');
}

/**
 * Which incidents wait for an investigation, and whose turn it is. The queue is rebuilt from the open incidents, so it
 * stores only which of them have been investigated and when each automatic investigation began.
 */
export class InvestigationQueue {
  private readonly queue = new Map<string, Omit<Waiting, 'settled'>>();
  private readonly investigated: RecordTable<InvestigatedIncident>;
  private readonly dailyStarts: RecordTable<{ readonly starts: readonly number[] }>;

  constructor(private readonly host: InvestigationPort) {
    this.investigated = host.table('investigated');
    this.dailyStarts = host.table('investigations');
  }

  /** Brings the queue in line with the open incidents, at the start and after a reload. */
  reconcile(): void {
    const { incidents } = this.host.loop.state;
    if (!this.host.settings().repair.enabled) this.queue.clear();
    for (const [id] of this.investigated.entries()) if (!incidents.has(id)) this.investigated.set(id, null);
    for (const incident of incidents.values()) this.consider(incident);
  }

  consider(incident: Incident): void {
    const { id } = incident;
    const { repair, investigation } = this.host.settings();
    if (incident.ignored && this.queue.get(id)?.actor === null) this.queue.delete(id);
    if (!repair.enabled || investigation.perDay === 0 || this.queue.has(id) || !this.wants(incident)) return;
    this.queue.set(id, { id, actor: null, dueAt: this.host.loop.now() + investigation.afterMs });
  }

  /** False if too many have been asked for. */
  request(id: string, actor: string): boolean {
    if (this.queue.get(id)?.actor) return true;
    if ([...this.queue.values()].filter((each) => each.actor !== null).length >= ASKED_MAX) return false;
    this.queue.set(id, { id, actor, dueAt: this.host.loop.now() });
    return true;
  }

  closed(id: string): void {
    if (this.investigated.get(id)) this.investigated.set(id, null);
    if (this.queue.has(id)) this.prune();
  }

  /** A closed incident keeps its place only if there is room for it today. */
  private prune(): void {
    const closed = this.waiting().filter((each) => each.actor === null && !this.host.loop.state.incidents.has(each.id));
    for (const [at, each] of closed.entries())
      if (at >= CLOSED_MAX || this.turn(each).reason !== 'waiting-turn') this.queue.delete(each.id);
  }

  /** Takes the one whose turn it is off the queue, and counts it. */
  take(): Waiting | undefined {
    const now = this.host.loop.now();
    const dailyLimit = this.dailyLimit();
    const next = pick(this.waiting(), dailyLimit, now);
    if (!next) return undefined;
    this.queue.delete(next.id);
    if (next.actor === null) this.dailyStarts.set('day', { starts: [...dailyLimit.starts, now] });
    return next;
  }

  ended({ incident: id, cause }: Investigation, evidence: number): void {
    if (this.queue.get(id)?.actor === null) this.queue.delete(id);
    const incident = this.host.loop.state.incidents.get(id);
    const runs = (this.investigated.get(id)?.runs ?? 0) + 1;
    if (incident) this.investigated.set(id, { runs, blankWith: cause ? null : evidence });
    this.prune();
    if (incident) this.consider(incident);
  }

  /** Counts the day's limit as used up, so that damaged state does not reset it. */
  spendAll(perDay: number): void {
    this.dailyStarts.set('day', { starts: Array<number>(perDay).fill(this.host.loop.now()) });
  }

  /** When `take` will next give one. */
  nextAt(): number {
    const dailyLimit = this.dailyLimit();
    const now = this.host.loop.now();
    return this.waiting().reduce((soonest, each) => Math.min(soonest, turnOf(each, dailyLimit, now).at), Infinity);
  }

  placeOf(id: string): (Turn & Pick<Waiting, 'actor'>) | null {
    const entry = this.queue.get(id);
    return entry ? { ...this.turn(this.withSettled(entry)), actor: entry.actor } : null;
  }

  private wants(incident: Incident): boolean {
    if (incident.ignored || incident.target === OWN_SOURCES.daemon || incident.drill || !hasSymptom(incident))
      return false;
    const record = this.investigated.get(incident.id);
    return (
      !record ||
      (record.runs < RUNS_MAX &&
        record.blankWith !== null &&
        incident.evidence.length > record.blankWith &&
        !isSettled(incident))
    );
  }

  private turn(waiting: Waiting): Turn {
    return turnOf(waiting, this.dailyLimit(), this.host.loop.now());
  }

  private waiting(): Waiting[] {
    return [...this.queue.values()].map((entry) => this.withSettled(entry));
  }

  private withSettled(entry: Omit<Waiting, 'settled'>): Waiting {
    const open = this.host.loop.state.incidents.get(entry.id);
    return { ...entry, settled: !open || isSettled(open) };
  }

  private dailyLimit(): DailyLimit {
    const since = this.host.loop.now() - DAY_MS;
    const starts = this.dailyStarts.get('day')?.starts.filter((at) => at > since) ?? [];
    return { perDay: this.host.settings().investigation.perDay, starts };
  }
}
