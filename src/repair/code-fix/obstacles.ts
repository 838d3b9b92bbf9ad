import { HttpError } from '../../api/route.js';
import type { IncidentSummary } from '../../contracts/messages.js';
import { REASONS } from '../../engine/reasons.js';
import type { CodeFixPort } from './port.js';
import { inProgress, type Fix } from './records.js';

const IN_PROGRESS_MAX = 10;
const TRIES_MAX = 5;
const DAY_MS = 86_400_000;

export interface Obstacle {
  readonly reason: string;
  readonly why: string;
}

export function refuse({ reason, why }: Obstacle): never {
  const busy = reason === 'too-many-fixes';
  throw new HttpError(busy ? 429 : 409, reason, why, busy ? { 'retry-after': '60' } : {});
}

/** Why no agent can work on the target, or no fix of it go live. */
export function toWork(host: CodeFixPort, target: string): Obstacle | null {
  const { repair, codeFix } = host.settings();
  const needs = (what: string): Obstacle => ({ reason: 'not-configured', why: `a code fix needs ${what}` });
  if (!codeFix.agent) return needs('repair.agent');
  if (!repair.repos.has(target) || !codeFix.rules.has(target)) return needs(`repair.repo and repair.fix for ${target}`);
  if (!repair.enabled) return { reason: 'repair-off', why: 'repair.enabled is false' };
  if (host.loop.life !== 'running') return { reason: 'shutting-down', why: REASONS['shutting-down'] };
  return host.control.status().stateFailure === null
    ? null
    : { reason: 'state-unwritable', why: REASONS['state-unwritable'] };
}

export function toStart(
  host: CodeFixPort,
  { id, target, drill }: IncidentSummary,
  fixes: readonly Fix[],
): Obstacle | null {
  const own = fixes.filter(({ incident }) => incident === id);
  const active = own.find(inProgress);
  const fault = toWork(host, target);
  if (fault) return fault;
  if (drill) return { reason: 'drill', why: 'a drill has no cause to mend' };
  if (active) return { reason: 'under-way', why: `code fix ${active.id} is ${active.state}` };
  if (own.length >= TRIES_MAX) return { reason: 'too-many-tries', why: `an incident gets ${TRIES_MAX} code fixes` };
  return fixes.filter(inProgress).length < IN_PROGRESS_MAX
    ? null
    : { reason: 'too-many-fixes', why: `${IN_PROGRESS_MAX} code fixes are in progress or await a reviewer` };
}

/** Why nothing may be done about an incident unasked. */
function toActAlone(host: CodeFixPort, incident: string, name: string): Obstacle | null {
  const { paused, storm } = host.control.status();
  const target = host.control.target(name);
  const open = host.loop.state.incidents.get(incident);
  if (!open || open.ignored) return { reason: 'incident-over', why: 'the incident is closed or ignored' };
  if (paused) return { reason: 'all-paused', why: `${paused.actor} paused remedyd` };
  if (target?.hold) return { reason: 'on-hold', why: `${target.hold.actor} holds ${name}` };
  if (target?.intent) return { reason: target.intent.intent, why: `${name} is ${target.intent.intent}` };
  if (storm !== null) return { reason: 'storm', why: 'the storm guard holds actions' };
  return target?.mode === 'dry-run' ? { reason: 'dry-run', why: `the mode of ${name} is dry-run` } : null;
}

export function toStartAlone(host: CodeFixPort, incident: IncidentSummary, fixes: readonly Fix[]): Obstacle | null {
  const { autoPerDay } = host.settings().codeFix;
  const today = fixes.filter(({ startedBy, startedAt }) => !startedBy && Date.now() - Date.parse(startedAt) < DAY_MS);
  if (today.length >= autoPerDay) return { reason: 'daily-limit', why: `repair.autoPerDay is ${autoPerDay}` };
  return toStart(host, incident, fixes) ?? toActAlone(host, incident.id, incident.target);
}

export function toDeployAlone(host: CodeFixPort, { incident, target }: Fix): Obstacle | null {
  const { skills, targets } = host.settings();
  const redeploy = skills.policy.skills.get('redeploy');
  const config = targets.get(target);
  if (!config?.process) return { reason: 'not-supervised', why: `remedyd does not run ${target}` };
  if (config.mode === 'ask') return { reason: 'needs-approval', why: `the mode of ${target} is ask` };
  // The engine takes a changed declaration for a person's act, which no rate or window binds.
  if (redeploy?.permission !== 'automatic' || redeploy.heavy || redeploy.rate)
    return { reason: 'needs-approval', why: 'the policy does not leave redeploy freely automatic' };
  return toActAlone(host, incident, target);
}
