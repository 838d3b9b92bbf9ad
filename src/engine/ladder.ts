import type { Rung } from '../contracts/rungs.js';
import type { Target } from '../contracts/settings.js';
import { DELEGATED, REBALANCE_SKILL, SKILL_RUNNER } from '../contracts/skill.js';
import { isAction, type RouteStep } from '../contracts/words.js';
import type { Climb, Incident } from './incident-state.js';

export const PROCESS_RUNG = 'process';

export interface Step {
  /** An action, or a skill that the runner carries out. */
  readonly action: string;
  readonly actuator: string;
  /** The skill that scans before the action. */
  readonly skill?: string | undefined;
}

export const FRESH_CLIMB: Climb = {
  position: 0,
  failuresHere: 0,
  exhausted: false,
  failures: 0,
  failedAt: null,
  exit: { steps: 0, stall: null },
  report: { steps: 0, stall: null },
};

export function rungOf(config: Target, actuator: string): Rung | undefined {
  return config.rungs.find((rung) => rung.actuator === actuator);
}

export function routeOf(config: Target, incident: Pick<Incident, 'class' | 'route'>): readonly RouteStep[] {
  return incident.route ?? config.routes[incident.class];
}

/** The ways to carry out an action or a skill, least privilege first. */
export function stepsFor(config: Target, name: string): Step[] {
  // It picks among our own children by their priority, so it needs no `shed` section.
  if (name === REBALANCE_SKILL) return [{ action: 'shed', actuator: PROCESS_RUNG, skill: name }];
  const delegate = DELEGATED.get(name);
  if (delegate) return stepsFor(config, delegate).map((step) => ({ ...step, skill: name }));
  if (!isAction(name)) return [{ action: name, actuator: SKILL_RUNNER }];
  return config.rungs.filter((rung) => rung.actions.includes(name)).map(({ actuator }) => ({ action: name, actuator }));
}

export function describeStep({ action, actuator, skill }: Step): string {
  if (actuator === SKILL_RUNNER) return `run ${action}`;
  return `${action} through ${actuator}${skill === undefined ? '' : ` if ${skill} finds it needed`}`;
}

/** The setting that would open the gate before this step; null where it is open. */
export function gateBefore(config: Target, { action, actuator }: Step): string | null {
  return (isAction(action) ? rungOf(config, actuator)?.gates[action] : null) ?? null;
}

export function firstOpenStep(config: Target, action: string): Step | undefined {
  return stepsFor(config, action).find((step) => gateBefore(config, step) === null);
}

/** Each action of the route on every rung that can perform it. The others are skipped at no cost. */
export function ladderFor(config: Target, route: readonly RouteStep[]): Step[] {
  return route.flatMap((action) => (action === 'page' ? [] : stepsFor(config, action)));
}

/** The climb after an attempt at `climb.position` failed. The last step repeats unless the route ends in a page. */
export function climbAfterFailure(
  config: Target,
  route: readonly RouteStep[],
  climb: Climb,
  failure: { permanent: boolean; inVain: boolean; at: number },
): Climb {
  const inVain = failure.inVain ? { position: climb.position, at: failure.at } : null;
  const failed = { ...climb, failures: climb.failures + 1, failedAt: failure.at, inVain };
  if (!failure.permanent && !inVain && climb.failuresHere + 1 < config.tries) {
    return { ...failed, failuresHere: climb.failuresHere + 1 };
  }
  const length = ladderFor(config, route).length;
  const top = route.includes('page') ? length : Math.max(0, length - 1);
  const exhausted = failure.permanent && climb.position >= top;
  return { ...failed, position: Math.min(climb.position + 1, top), failuresHere: 0, exhausted };
}
