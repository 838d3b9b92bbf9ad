import type { IncidentSummary } from '../contracts/messages.js';
import { PROCESS_RUNG } from './ladder.js';
import type { Reason } from './reasons.js';

/** What follows "remedyd" in the one command that helps with a page. */
export function nextVerb(incident: IncidentSummary, reason: Reason, exited: boolean): string {
  const { id, target, plan, attempts } = incident;
  if (incident.state === 'awaiting-approval')
    return `approve ${id}${plan?.id === undefined ? '' : ` --plan ${plan.id}`}`;
  switch (reason) {
    case 'cap-reached':
    case 'max-steps':
      return exited && attempts.some(({ actuator }) => actuator === PROCESS_RUNG) ? `logs ${target}` : `show ${id}`;
    case 'never-restarted':
    case 'once-failed':
      return `logs ${target}`;
    case 'nothing-to-shed':
    case 'gate-closed':
    case 'no-rung':
    case 'forbidden':
      return `explain ${target} ${incident.class}`;
    case 'manual-only':
    case 'rate-limited':
    case 'group-cap':
    case 'approval-expired':
      return `fix ${id}`;
    case 'external-load':
    case 'routed-to-page':
      return `ack ${id}`;
    case 'flapping':
      return `hold ${target} --for 1h --why flapping`;
    case 'storm':
    case 'state-unwritable':
      return 'status';
    case 'daemon-silent':
      return 'status --fleet';
    case 'state-damaged':
      return `reset ${target}`;
    default:
      return `show ${id}`;
  }
}
