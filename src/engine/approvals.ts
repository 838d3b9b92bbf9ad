import type { Target } from '../contracts/settings.js';
import { digest } from '../text/digest.js';
import { isEngaged } from './condition.js';
import { hold, type Case, type Hold } from './decision.js';
import type { Incident, Plan } from './incident-state.js';
import { describeStep, rungOf, type Step } from './ladder.js';
import { resolvePages } from './pages.js';
import type { Pass } from './pass.js';
import { permissionFor, skillsOf } from './permissions.js';
import type { Reason } from './reasons.js';
import { enter } from './timeline.js';
import { escalate, pendingOf, transition, updatePending } from './transitions.js';

export const planOf = ({ phase }: Incident): Plan | null => pendingOf(phase).plan;

export function approvedPlan(incident: Incident): Plan | null {
  const plan = planOf(incident);
  return plan?.approver === undefined ? null : plan;
}

export function basisOf(pass: Pass, config: Target, step: Step): string {
  const { action, actuator, skill } = step;
  const skills = skillsOf(pass, step).map(({ fingerprint }) => fingerprint);
  const rung = rungOf(config, actuator);
  // Stored approvals hold this hash, which fixes the first three. Any other rung gives its own `basis`.
  const means = [config.exec?.commands, config.controller?.name, config.docker?.selector, rung?.basis];
  const shed = action === 'shed' && [rung?.sheds, config.shed.forMs];
  return digest([action, actuator, skill, skills, means, shed, pass.target(config.name).generation.declared]);
}

export function needsApproval(pass: Pass, config: Target, step: Step): boolean {
  return config.mode === 'ask' || permissionFor(pass, step) === 'ask';
}

export function approval({ pass, config, incident, deadChild, remedy }: Case): Hold | undefined {
  if (deadChild || remedy.kind !== 'go') return undefined;
  const { step } = remedy;
  if (!needsApproval(pass, config, step)) return undefined;
  const basis = basisOf(pass, config, step);
  if (approvedPlan(incident)?.basis === basis) return undefined;
  return hold('awaiting-approval', 'needs-approval', { plan: { ...step, basis }, detail: describeStep(step) });
}

function expiry(pass: Pass): Plan['expires'] {
  const { wallMs, rules } = pass.world;
  return { at: pass.now + rules.approvalTtlMs, wallMs: wallMs + rules.approvalTtlMs };
}

/** Shows a plan. True if it is a new one, which no earlier approval covers. */
export function proposePlan(pass: Pass, incident: Incident, plan: Plan): boolean {
  const old = planOf(incident);
  if (old?.action === plan.action && old.actuator === plan.actuator && old.basis === plan.basis) return false;
  const request = plan.basis !== undefined && { id: `p${++incident.plans}`, expires: expiry(pass) };
  updatePending(pass, incident, { plan: { ...plan, ...request } });
  return true;
}

/** A redeploy takes the declaration as it then is on disk, so an edit makes it another plan. */
export function bindToDeclaration(pass: Pass, incident: Incident, declared: string): void {
  const plan = planOf(incident);
  if (plan?.action !== 'redeploy' || plan.id === undefined) return;
  if (plan.declared === undefined) updatePending(pass, incident, { plan: { ...plan, declared } });
  else if (plan.declared !== declared) updatePending(pass, incident, { plan: null });
}

/** Neither a request nor a yes holds for ever. */
export function expireApproval(pass: Pass, incident: Incident): void {
  const expires = planOf(incident)?.expires;
  if (!expires || !pass.reached(incident.target, expires.at)) return;
  if (incident.state === 'awaiting-approval') escalate(pass, incident, 'approval-expired');
  else updatePending(pass, incident, { plan: null });
}

function whyNothingToAnswer(incident: Incident): Reason {
  if (incident.phase.kind === 'watching') return 'already-recovered';
  if (incident.reason === 'approval-expired') return 'approval-expired';
  const underWay = isEngaged(incident) && incident.attempts.at(-1)?.approvedBy !== undefined;
  return underWay || approvedPlan(incident) ? 'already-approved' : 'nothing-to-approve';
}

export function answerApproval(
  pass: Pass,
  incident: Incident,
  answer: { readonly verb: 'approve' | 'reject'; readonly plan?: string | undefined },
  actor: string,
): Reason | null {
  // The timer may be late, and the answer must not get in ahead of it.
  expireApproval(pass, incident);
  const plan = planOf(incident);
  if (incident.state !== 'awaiting-approval' || !plan) return whyNothingToAnswer(incident);
  if (answer.plan !== undefined && answer.plan !== plan.id) return 'plan-changed';
  if (answer.verb === 'approve') {
    updatePending(pass, incident, { plan: { ...plan, approver: actor, expires: expiry(pass) } });
    incident.paged = incident.paged.filter((reason) => reason !== 'needs-approval');
    enter(pass, incident, 'observing', 'approved', null, actor);
  } else {
    transition(pass, incident, 'plan-rejected', { actor });
    resolvePages(pass, incident);
  }
  return null;
}
