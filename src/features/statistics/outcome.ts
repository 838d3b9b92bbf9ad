import type { IncidentDetail } from '../../contracts/views.js';
import type { Reason } from '../../engine/reasons.js';
import type { ReportOutcome } from './views.js';

type Entry = Pick<IncidentDetail['timeline'][number], 'state' | 'reason'>;

/** Waits that end by themselves in a moment, as a part of the remedy. */
const PASSING: readonly string[] = [
  'backoff',
  'busy',
  'plan-queue',
  'awaiting-slot',
  'controller-restarting',
] satisfies Reason[];
/** What keeps an incident in `observing` for good. */
const LEFT_ALONE: readonly string[] = [
  'ambiguous',
  'unknown-class',
  'low-confidence',
  'dry-run',
  'rejected',
] satisfies Reason[];
/** Escalations in which a remedy was there, and the configuration forbade it. */
const FORBIDDEN: readonly string[] = ['gate-closed', 'manual-only', 'forbidden', 'rate-limited'] satisfies Reason[];
/** Escalations in which a limit stopped the remedy. */
const LIMITS: readonly string[] = ['cap-reached', 'max-steps', 'group-cap', 'approval-expired'] satisfies Reason[];
/** Closings that say nothing of the symptom. */
const UNWITNESSED: readonly string[] = [
  'reset',
  'target-removed',
  'probe-removed',
  'instance-expired',
  'drill-ended',
] satisfies Reason[];

function outcomeAt({ state, reason }: Entry): ReportOutcome {
  switch (state) {
    case 'resolved':
    case 'watching':
      return 'RESOLVED';
    case 'escalated':
      return FORBIDDEN.includes(reason) ? 'BLOCKED' : 'ESCALATED';
    case 'awaiting-approval':
    case 'ignored':
      return 'BLOCKED';
    case 'waiting':
      return PASSING.includes(reason) ? 'IN_PROGRESS' : 'BLOCKED';
    default:
      return LEFT_ALONE.includes(reason) ? 'BLOCKED' : 'IN_PROGRESS';
  }
}

/** One that was closed with no word from a witness keeps the outcome that it had. */
export function outcomeOf(incident: IncidentDetail): ReportOutcome {
  if (incident.state !== 'resolved' || !UNWITNESSED.includes(incident.reason)) return outcomeAt(incident);
  if (incident.drill && incident.attempts.at(-1)?.outcome === 'healthy') return 'RESOLVED';
  const before = incident.timeline.findLast(({ state, reason }) => state !== 'resolved' && reason !== 'acknowledged');
  const outcome = before ? outcomeAt(before) : 'BLOCKED';
  return outcome === 'IN_PROGRESS' ? 'BLOCKED' : outcome;
}

/** Whether a guard, a limit or a person kept a remedy from being carried out. */
export function isRefusal(entry: Entry): boolean {
  return entry.reason !== 'acknowledged' && (outcomeAt(entry) === 'BLOCKED' || LIMITS.includes(entry.reason));
}

/** Older records have no `recoveredAt`, though their timelines tell. */
export function recoveredAt(incident: IncidentDetail): string | null {
  return incident.recoveredAt ?? incident.timeline.find(({ reason }) => reason === 'healthy')?.at ?? null;
}

export function timeToRepairMs(incident: IncidentDetail): number | null {
  const at = recoveredAt(incident);
  return at === null ? null : Math.max(0, Date.parse(at) - Date.parse(incident.openedAt));
}
