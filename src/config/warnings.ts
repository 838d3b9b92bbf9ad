import type { Target } from '../contracts/settings.js';
import { CLASSES, isAction, type Action, type RouteStep } from '../contracts/words.js';
import { isLoopbackHost } from '../sys/address.js';
import type { Loaded } from './loaded.js';
import type { Problem } from './problems.js';
import type { Section } from './section.js';
import { checkOnDisk } from './target-paths.js';
import type { Env } from './variables.js';

/** What is probably a mistake, yet must not keep the other targets down. */
export function findWarnings(loaded: Loaded, env: Env, sections: readonly Section[]): Problem[] {
  const { settings, quote } = loaded;
  const warnings = sections.flatMap((section) => [...(section.warnings?.(loaded, env) ?? [])]);
  const targets = [...settings.targets.values(), ...settings.patterns.values()];
  if (targets.length === 0) warnings.push({ path: ['targets'], message: 'is empty, so nothing is looked after' });
  const { endpoint } = settings.docker;
  if (endpoint.kind === 'tcp' && !endpoint.tls && !isLoopbackHost(endpoint.host)) {
    const message =
      'plain TCP, so whoever can reach that port controls the engine; set docker.tls, or keep the network private';
    warnings.push({ path: ['docker', 'socket'], message });
  }
  for (const target of targets) {
    if (!target.probe && !target.pattern && !target.docker && !target.job && target.accessLogs.length === 0) {
      const message = 'no probe, so remedyd cannot see a hang, or verify a remedy when the source does not answer';
      warnings.push({ path: ['targets', target.name], message });
    }
    if (target.controller && !settings.nats) {
      const message = 'there is no nats section, so only an orchestrator that embeds remedyd can answer';
      warnings.push({ path: ['targets', target.name, 'controller'], message });
    }
    warnings.push(...checkOnDisk(target, quote, env));
    for (const cause of CLASSES) {
      const message = firstUnreachable(target, target.routes[cause]);
      if (message) warnings.push({ path: ['targets', target.name, 'routes', cause], message });
    }
  }
  return warnings;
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
