import type { Target } from '../contracts/settings.js';
import { CLASSES, isAction, type Action, type RouteStep } from '../contracts/words.js';
import type { Loaded } from './loaded.js';
import type { Problem } from './problems.js';
import type { TargetSection } from './section.js';
import { checkEachTarget } from './target-scope.js';

/** What is probably a mistake, yet must not keep the other targets down. */
export function* findWarnings(loaded: Loaded, sections: readonly TargetSection[]): Generator<Problem> {
  const { targets, patterns } = loaded.settings;
  for (const section of sections) yield* section.warnings?.(loaded, loaded.env) ?? [];
  if (targets.size + patterns.size === 0) yield { path: ['targets'], message: 'is empty, so nothing is looked after' };
  yield* checkEachTarget(loaded, function* (target, scope) {
    for (const section of sections) yield* section.targetWarnings?.(target, scope) ?? [];
    for (const [at, { from }] of target.files.entries()) yield* scope.checkPath(['files', at, 'from'], from, 'file');
    for (const cause of CLASSES) {
      const message = firstUnreachable(target, target.routes[cause]);
      if (message) yield { path: ['routes', cause], message };
    }
  });
}

/**
 * Climbs the ladder as the engine would if every attempt failed: each action in turn, on each rung that can do it.
 * An action whose cap is spent gives way to the next action, and so costs no more steps.
 */
function firstUnreachable(target: Target, route: readonly RouteStep[]): string | undefined {
  const { tries, maxSteps, caps, rungs } = target;
  const spent = new Map<Action, number>();
  let steps = 0;
  for (const action of route.filter(isAction)) {
    for (const { actuator } of rungs.filter(({ actions }) => actions.includes(action))) {
      const before = spent.get(action) ?? 0;
      const lead = `${action} on the ${actuator} rung is unreachable with tries ${tries}`;
      if (steps >= maxSteps) return `${lead}: maxSteps (${maxSteps}) is used up before it`;
      if (before >= caps.max) return `${lead}: ${action} reaches caps.max (${caps.max}) before it`;
      const attempts = Math.min(tries, caps.max - before);
      spent.set(action, before + attempts);
      steps += attempts;
    }
  }
  return undefined;
}
