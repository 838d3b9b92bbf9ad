import type { IncidentDetail } from '../../contracts/views.js';
import { outcomeOf, timeToRepairMs } from './outcome.js';
import type { IncidentReport } from './views.js';

const ERROR_LINES = 10;

export function reportOf(incident: IncidentDetail): IncidentReport {
  const { id, title, target, evidence, plan, reason, why, openedAt, reopenings } = incident;
  const attempts = incident.attempts.map(
    ({ at, action, skill = action, actuator, actor, outcome, detail, ...more }) => ({
      at,
      action: skill,
      actuator,
      actor,
      approvedBy: more.approvedBy ?? null,
      outcome,
      detail,
      resumed: more.resumed ?? false,
      steps: (more.steps ?? []).map(({ name, outcome, detail }) => ({ name, outcome, detail })),
    }),
  );
  const first = evidence.find(({ kind, summary }) => kind !== 'logs' && summary !== '');
  const output = first?.lines.length ? first : evidence.find(({ lines }) => lines.length > 0);
  return {
    id,
    title,
    target,
    drill: incident.drill ?? false,
    error: first?.summary ?? title,
    errorLines: output?.lines.slice(-ERROR_LINES) ?? [],
    diagnosis: { class: incident.class, source: incident.source },
    cause: incident.investigation?.cause?.summary ?? null,
    action: attempts.at(-1)?.action ?? plan?.skill ?? plan?.action ?? null,
    attempts,
    outcome: outcomeOf(incident),
    final: incident.state === 'resolved',
    reason,
    why,
    resumedFromCheckpoint: attempts.some(({ resumed }) => resumed),
    openedAt,
    timeToRepairMs: timeToRepairMs(incident),
    reopenings,
  };
}
