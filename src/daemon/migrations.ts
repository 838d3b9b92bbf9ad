import type { Incident, Phase, Plan } from '../engine/incident-state.js';
import type { FileStore } from '../store/file-store.js';

/** Format 1 kept the pending remedy beside the phase, and a confirmation's doubt only as the reason shown. */
interface IncidentFormat1 extends Incident {
  readonly plan: Plan | null;
  readonly approver: string | null;
  readonly queued: boolean;
}

function fromFormat1({ plan, approver, queued, ...incident }: IncidentFormat1): Incident {
  const pending = { plan: plan && approver !== null ? { ...plan, approver } : plan, queued };
  let phase: Phase = incident.phase;
  if (phase.kind === 'due') phase = { ...phase, pending };
  if (phase.kind === 'confirming')
    phase = { ...phase, pending, doubt: incident.reason === 'old-news' ? 'old-news' : 'waited' };
  return { ...incident, phase };
}

/**
 * Rewrites older records as ordinary changes. They are told by their shape and not by their file's version, since
 * a crash or damage can leave an old record under a newer entry.
 */
export function migrate(store: FileStore<{ incidents: Incident }>): void {
  for (const [id, incident] of store.tables.incidents)
    if ('approver' in incident) store.set('incidents', id, fromFormat1(incident as IncidentFormat1));
}
