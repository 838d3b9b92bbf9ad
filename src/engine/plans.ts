import type { Target } from '../contracts/settings.js';
import { DISK_SKILL, SKILL_RUNNER, type StepName, type StepResult } from '../contracts/skill.js';
import { basisOf } from './approvals.js';
import {
  AUTOMATIC,
  beginVerifying,
  cancelAttempt,
  failAttempt,
  orderAction,
  setOutcome,
  updateAttempt,
} from './attempts.js';
import { room, spend } from './budget.js';
import { engagedIncident, illDependency, intentOver, isDead, isInFlux, setRun } from './condition.js';
import { holdOver } from './holds.js';
import type { Attempt, Checkpoint, Incident } from './incident-state.js';
import { closeIncident } from './incident.js';
import { canShed } from './leases.js';
import type { Pass } from './pass.js';
import { disrupts, disturbs, permissionFor } from './permissions.js';
import type { Reason } from './reasons.js';
import { inStorm } from './storm.js';
import { note } from './timeline.js';
import { escalate, transition } from './transitions.js';

/** A skill's plan is scan, remediate, verify. Each step is written down before it begins and again when it ends. */

export const SKILL_RUN_KEY = 'skill:';

/** It was opened for a person's run of a skill, and stands for no symptom. */
export function isManualSkillRun({ key, origin }: Incident): boolean {
  return origin === 'requested' && key.startsWith(SKILL_RUN_KEY);
}

const skillOf = ({ skill, action }: Attempt): string => skill ?? action;

function checkpoint(pass: Pass, incident: Incident, name: StepName, state: Omit<Checkpoint, 'name' | 'wallMs'>): void {
  const others = (incident.attempts.at(-1)?.steps ?? []).filter((step) => step.name !== name);
  updateAttempt(incident, { steps: [...others, { name, ...state, wallMs: pass.world.wallMs }] });
}

function runStep(pass: Pass, incident: Incident, attempt: Attempt, step: StepName): void {
  const finished = (attempt.steps ?? []).flatMap(({ name, output }) => (output ? [[name, output] as const] : []));
  checkpoint(pass, incident, step, { outcome: 'running', detail: null, output: null });
  transition(pass, incident, 'step-began');
  if (incident.phase.kind !== 'stepping') return;
  const request = {
    skill: skillOf(attempt),
    step,
    target: incident.target,
    incident: { id: incident.id, class: incident.class },
    input: attempt.input ?? {},
    earlier: Object.fromEntries(finished),
  };
  pass.effects.push({
    kind: 'run-step',
    run: incident.phase.run,
    attempt: attempt.number,
    request,
    unrecorded: request.skill === DISK_SKILL,
  });
}

/** Runs the first step that has no checkpoint, or concludes the plan. */
export function proceed(pass: Pass, incident: Incident): void {
  const attempt = incident.attempts.at(-1);
  if (!attempt) return;
  const config = pass.world.targets.get(incident.target);
  const skill = pass.world.rules.skills.get(skillOf(attempt));
  const finished = (attempt.steps ?? []).filter(({ outcome }) => outcome !== 'running');
  const needless = finished.some(({ outcome }) => outcome === 'not-needed');
  const next = skill?.steps.find((name) => !finished.some((step) => step.name === name));
  if (!skill) fail(pass, incident, 'plan-failed', 'the skill is no longer declared');
  else if (needless) conclude(pass, incident, attempt, 'not-needed');
  else if (config && followsScan(attempt, next) && isBarred(pass, config, incident, attempt))
    cancelPlan(pass, incident, 'what allowed it changed during the scan');
  else if (next) runStep(pass, incident, attempt, next);
  else if (config && attempt.actuator !== SKILL_RUNNER) delegate(pass, config, incident, attempt);
  else conclude(pass, incident, attempt, 'plan-done');
}

/** The plan has only looked so far, and what comes next changes something. */
function followsScan({ steps = [], actuator }: Attempt, next: StepName | undefined): boolean {
  const changes = next === 'remediate' || (next === undefined && actuator !== SKILL_RUNNER);
  return changes && steps.at(-1)?.name === 'scan';
}

/** The scan took time, so the guards that let the attempt begin are asked again. */
function isBarred(pass: Pass, config: Target, incident: Incident, attempt: Attempt): boolean {
  const permission = permissionFor(pass, attempt);
  if (attempt.actor !== AUTOMATIC) return permission === 'never';
  const approved = attempt.basis === basisOf(pass, config, attempt);
  const byMode = config.mode === 'act' || (config.mode === 'ask' && approved);
  const byPolicy = permission === 'automatic' || (permission === 'ask' && approved);
  const storm = !isDead(pass, incident) && disturbs(pass, attempt) && inStorm(pass);
  const { name } = config;
  return (
    !byMode || !byPolicy || storm || !!(intentOver(pass, name) ?? holdOver(pass, name) ?? illDependency(pass, config))
  );
}

function delegate(pass: Pass, config: Target, incident: Incident, attempt: Attempt): void {
  const { name } = config;
  const { intent, lease, run } = pass.target(name);
  const taken = isInFlux(pass, name) || engagedIncident(pass, name) !== incident || (run === 'down' && config.process);
  const capped = attempt.budget !== null && room(pass, config, attempt.budget).at > pass.now;
  if ((intent ?? lease) || taken || capped || (attempt.action === 'shed' && !canShed(pass, config, attempt))) {
    cancelPlan(pass, incident, 'the target was taken during the scan');
    return;
  }
  if (attempt.budget !== null) spend(pass, config, attempt.budget);
  transition(pass, incident, 'scan-passed');
  orderAction(pass, config, incident, attempt);
}

function conclude(pass: Pass, incident: Incident, attempt: Attempt, reason: 'plan-done' | 'not-needed'): void {
  const steps = attempt.steps ?? [];
  const verified = steps.some(({ name, outcome }) => name === 'verify' && outcome === 'done');
  const certain = verified || steps.every(({ outcome }) => outcome !== 'uncertain');
  const detail = steps.at(-1)?.detail ?? null;
  const config = pass.world.targets.get(incident.target);
  if (config && !isManualSkillRun(incident)) {
    // The plan was the remedy for its death, and starting it again is the rest of that.
    if (config.process && isDead(pass, incident)) setRun(pass, pass.target(config.name), 'idle');
    beginVerifying(pass, incident, certain, detail);
  } else {
    setOutcome(incident, verified ? 'healthy' : certain ? 'done' : 'unverified', detail);
    if (certain) closeIncident(pass, incident, reason);
    else escalate(pass, incident, 'unverified');
  }
}

function fail(pass: Pass, incident: Incident, reason: Reason, detail: string): void {
  const config = pass.world.targets.get(incident.target);
  if (config && !isManualSkillRun(incident)) {
    failAttempt(pass, config, incident, detail, reason === 'permission-denied' ? 'denied' : 'transient');
    return;
  }
  setOutcome(incident, 'failed', detail);
  escalate(pass, incident, reason, detail);
}

export function cancelPlan(pass: Pass, incident: Incident, detail: string): void {
  cancelAttempt(pass, incident, detail);
  if (isManualSkillRun(incident)) closeIncident(pass, incident, 'interrupted');
}

/** An action on a rung is left to end, as half of one is worse. A plan may have hours to go. */
export function callOffPlans(pass: Pass, names: Iterable<string>, detail: string): void {
  for (const name of names) {
    for (const incident of pass.incidentsOf(name)) {
      if (incident.phase.kind === 'stepping' && incident.attempts.at(-1)?.actor === AUTOMATIC) {
        cancelPlan(pass, incident, detail);
        pass.agenda.add(name);
      }
    }
  }
}

export function onStepEnded(pass: Pass, id: string, run: string, result: StepResult): void {
  const incident = pass.incidents.get(id);
  const step = incident?.attempts.at(-1)?.steps?.at(-1)?.name;
  // A step that a shutdown cut short is left as it was written, for the next daemon to resume.
  if (incident?.phase.kind !== 'stepping' || incident.phase.run !== run || !step) return;
  if (pass.world.life !== 'running' && result.outcome === 'cancelled') return;
  pass.agenda.add(incident.target);
  checkpoint(pass, incident, step, result);
  if (pass.world.life !== 'running' && (result.outcome === 'done' || result.outcome === 'not-needed')) return;
  const { outcome } = result;
  const detail = `${step}: ${result.detail ?? outcome}`;
  if (outcome === 'cancelled') cancelPlan(pass, incident, detail);
  else if (outcome === 'denied') fail(pass, incident, 'permission-denied', detail);
  else if (outcome === 'failed' || (outcome === 'uncertain' && step !== 'remediate'))
    fail(pass, incident, 'plan-failed', detail);
  else if (pass.world.life === 'running') proceed(pass, incident);
}

/** Finished steps stand. A remedy that was under way may have happened, so it is verified and not repeated. */
export function resumePlan(pass: Pass, incident: Incident): void {
  const attempt = incident.attempts.at(-1);
  const last = attempt?.steps?.at(-1);
  if (!attempt || !last) return;
  const cutShort = last.name === 'remediate' && last.outcome === 'running';
  if (cutShort && !pass.world.rules.skills.get(skillOf(attempt))?.repeatable) {
    checkpoint(pass, incident, last.name, {
      outcome: 'uncertain',
      detail: 'the daemon restarted during it',
      output: null,
    });
  }
  updateAttempt(incident, { resumed: true });
  note(pass, incident, 'resumed', last.name, null);
  proceed(pass, incident);
}

/** A skill that says it restarts the service may end our child once, which is then started like any idle one. */
export function expectsExit(pass: Pass, name: string): boolean {
  const engaged = engagedIncident(pass, name);
  const attempt = engaged?.phase.kind === 'stepping' ? engaged.attempts.at(-1) : undefined;
  return (
    attempt?.steps?.at(-1)?.name === 'remediate' && pass.target(name).runSince <= attempt.at && disrupts(pass, attempt)
  );
}
