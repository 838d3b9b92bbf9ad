import type { Target } from '../contracts/settings.js';
import { digest } from '../text/digest.js';
import { isEngaged } from './condition.js';
import { hold, type Case, type Hold } from './decision.js';
import { enter, park, setPhase } from './incident.js';
import { describeStep, rungOf, type Step } from './ladder.js';
import { resolvePages } from './pages.js';
import type { Pass } from './pass.js';
import { permissionFor, skillsOf } from './permissions.js';
import type { Reason } from './reasons.js';
import type { Incident, Plan } from './state.js';

export function basisOf(pass: Pass, config: Target, step: Step): string {
  const { action, actuator, skill } = step;
  const skills = skillsOf(pass, step).map(({ fingerprint }) => fingerprint);
  const means = [config.exec?.commands, config.controller?.name, config.docker?.selector, config.custom.get(actuator)];
  const shed = action === 'shed' && [rungOf(config, actuator)?.sheds, config.shed.forMs];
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
  if (incident.approver !== null && incident.plan?.basis === basis) return undefined;
  return hold('awaiting-approval', 'needs-approval', { plan: { ...step, basis }, detail: describeStep(step) });
}

function expiry(pass: Pass): Plan['expires'] {
  const { wallMs, rules } = pass.world;
  return { at: pass.now + rules.approvalTtlMs, wallMs: wallMs + rules.approvalTtlMs };
}

/** Shows a plan. True if it is a new one, which no earlier approval covers. */
export function putUp(pass: Pass, incident: Incident, plan: Plan): boolean {
  const old = incident.plan;
  if (old?.action === plan.action && old.actuator === plan.actuator && old.basis === plan.basis) return false;
  incident.approver = null;
  incident.plan = plan.basis === undefined ? plan : { ...plan, id: `p${++incident.plans}`, expires: expiry(pass) };
  return true;
}

/** A redeploy takes the declaration as it then is on disk, so an edit makes it another plan. */
export function bindToDeclaration(incident: Incident, declared: string): void {
  const { plan } = incident;
  if (plan?.action !== 'redeploy' || plan.id === undefined) return;
  if (plan.declared === undefined) incident.plan = { ...plan, declared };
  else if (plan.declared !== declared) Object.assign(incident, { plan: null, approver: null });
}

/** Neither a request nor a yes holds for ever. */
export function expireApproval(pass: Pass, incident: Incident): void {
  const expires = incident.plan?.expires;
  if (!expires || !pass.reached(incident.target, expires.at)) return;
  const awaited = incident.state === 'awaiting-approval';
  Object.assign(incident, { plan: null, approver: null });
  if (awaited) park(pass, incident, 'approval-expired');
}

function whyNothingToAnswer(incident: Incident): Reason {
  if (incident.phase.kind === 'watching') return 'already-recovered';
  if (incident.reason === 'approval-expired') return 'approval-expired';
  const underWay = isEngaged(incident) && incident.attempts.at(-1)?.approvedBy !== undefined;
  return underWay || incident.approver !== null ? 'already-approved' : 'nothing-to-approve';
}

export function answerApproval(
  pass: Pass,
  incident: Incident,
  answer: { readonly verb: 'approve' | 'reject'; readonly plan?: string | undefined },
  actor: string,
): Reason | null {
  // The timer may be late, and the answer must not get in ahead of it.
  expireApproval(pass, incident);
  const { plan } = incident;
  if (incident.state !== 'awaiting-approval' || !plan) return whyNothingToAnswer(incident);
  if (answer.plan !== undefined && answer.plan !== plan.id) return 'plan-changed';
  if (answer.verb === 'approve') {
    Object.assign(incident, { approver: actor, plan: { ...plan, expires: expiry(pass) } });
    incident.paged = incident.paged.filter((reason) => reason !== 'needs-approval');
    enter(pass, incident, 'observing', 'approved', null, actor);
  } else {
    incident.plan = null;
    setPhase(pass, incident, { kind: 'parked', reason: 'rejected' });
    enter(pass, incident, 'observing', 'rejected', null, actor);
    resolvePages(pass, incident);
  }
  return null;
}
