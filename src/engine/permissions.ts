import {
  PAUSES_SERVICE,
  PERMISSIONS,
  RESTARTS_SERVICE,
  SKILL_RUNNER,
  type Permission,
  type Skill,
} from '../contracts/skill.js';
import { formatDuration } from '../text/duration.js';
import { hold, type Case, type Hold, type Situation } from './decision.js';
import type { Incident } from './incident-state.js';
import type { Step } from './ladder.js';
import type { Pass } from './pass.js';
import { pendingOf } from './transitions.js';

/** What the policy says of a step. One that scans and then acts answers to the rules of both skills. */
export function skillsOf(pass: Pass, { action, skill }: Step): Skill[] {
  return (skill === undefined ? [action] : [skill, action]).flatMap((name) => pass.world.rules.skills.get(name) ?? []);
}

/** The strictest. A skill that a reload took away may not run. */
export function permissionFor(pass: Pass, step: Step): Permission {
  const skills = skillsOf(pass, step);
  return PERMISSIONS.findLast((word) => skills.some(({ permission }) => permission === word)) ?? 'never';
}

function hasTag(pass: Pass, step: Step, tag: string): boolean {
  return skillsOf(pass, step).some(({ tags }) => tags.includes(tag));
}

/** Whether the target itself stops serving for it. */
export function disrupts(pass: Pass, step: Step): boolean {
  return hasTag(pass, step, RESTARTS_SERVICE);
}

/** Whether any running target does. */
export function disturbs(pass: Pass, step: Step): boolean {
  return disrupts(pass, step) || hasTag(pass, step, PAUSES_SERVICE);
}

export function startsAtOnce(pass: Pass, step: Step): boolean {
  return skillsOf(pass, step).every((skill) => !skill.heavy && rateRoomAt(pass, skill) <= pass.now);
}

function recentRuns(pass: Pass, { name, rate }: Skill): number[] {
  const { rates } = pass.ledger();
  const times = (Object.hasOwn(rates, name) ? rates[name] : undefined) ?? [];
  return times.filter((at) => at > pass.now - (rate?.windowMs ?? 0));
}

function rateRoomAt(pass: Pass, skill: Skill): number {
  const { rate } = skill;
  return rate ? (recentRuns(pass, skill).at(-rate.max) ?? -Infinity) + rate.windowMs : -Infinity;
}

export function countRun(pass: Pass, step: Step): void {
  for (const skill of skillsOf(pass, step)) {
    if (skill.rate)
      pass.ledger().rates = { ...pass.ledger().rates, [skill.name]: [...recentRuns(pass, skill), pass.now] };
  }
}

export function rateLimit({ pass, deadChild, remedy }: Situation): Hold | undefined {
  if (deadChild || remedy.kind !== 'go') return undefined;
  const skill = skillsOf(pass, remedy.step).find((each) => rateRoomAt(pass, each) > pass.now);
  if (!skill?.rate) return undefined;
  const detail = `${skill.name} runs at most ${skill.rate.max} in ${formatDuration(skill.rate.windowMs)}`;
  return hold('escalated', 'rate-limited', { until: rateRoomAt(pass, skill), detail });
}

export function maintenanceWindow({ pass, deadChild, remedy }: Situation): Hold | undefined {
  if (pass.world.maintenance || deadChild || remedy.kind !== 'go') return undefined;
  const skill = skillsOf(pass, remedy.step).find(({ heavy }) => heavy);
  return skill && hold('waiting', 'outside-window', { detail: skill.name });
}

/** Only so many plans run at once. Those in line keep their place while their symptom is observed again. */
export function planQueue({ pass, config, incident, deadChild, remedy }: Case): Hold | undefined {
  if (deadChild || remedy.kind !== 'go' || remedy.step.actuator !== SKILL_RUNNER) return undefined;
  const isAhead = (other: Readonly<Incident>): boolean => {
    const lead = (pass.world.targets.get(other.target)?.priority ?? 0) - config.priority;
    return lead === 0 ? Number(other.id) < Number(incident.id) : lead > 0;
  };
  let before = 0;
  for (const other of pass.incidents.values()) {
    if (other.phase.kind === 'stepping' || (pendingOf(other.phase).queued && isAhead(other))) before += 1;
  }
  const { maxPlans } = pass.world.rules;
  return before >= maxPlans ? hold('waiting', 'plan-queue', { detail: `at most ${maxPlans} at once` }) : undefined;
}
