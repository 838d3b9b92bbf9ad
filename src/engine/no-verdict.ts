import type { Target } from '../contracts/settings.js';
import { closeIncident, findIncident, openIncident } from './incident.js';
import type { Pass } from './pass.js';
import { escalate } from './transitions.js';

/** The key and the reason of the incident about a probe that cannot judge its target. */
export const NO_VERDICT = 'probe-unknown';

/** A probe could not be made, or was turned away. That says nothing of the target, so it only calls for a person. */
export function onNoVerdict(pass: Pass, { name, probe }: Target, detail: string): void {
  const runtime = pass.runtime(name);
  const needed = probe?.failures ?? 1;
  runtime.noVerdicts = Math.min(runtime.noVerdicts + 1, needed);
  pass.agenda.add(name);
  if (runtime.noVerdicts < needed) return;
  Object.assign(runtime, { probe: 'unknown', probeFailure: null, probeFailures: 0, troubles: 0, assessment: null });
  const incident =
    findIncident(pass, name, 'ambiguous', NO_VERDICT) ?? openIncident(pass, name, 'ambiguous', NO_VERDICT, NO_VERDICT);
  if (!incident.ignored) escalate(pass, incident, NO_VERDICT, detail);
}

export function endNoVerdict(pass: Pass, name: string, reason: 'probe-works' | 'probe-removed'): void {
  const runtime = pass.runtime(name);
  const incident = findIncident(pass, name, 'ambiguous', NO_VERDICT);
  if (incident || runtime.noVerdicts > 0) pass.agenda.add(name);
  runtime.noVerdicts = 0;
  if (incident) closeIncident(pass, incident, reason);
}
