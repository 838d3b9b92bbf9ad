import { isPattern } from '../contracts/patterns.js';
import type { PatternSettings, Target } from '../contracts/settings.js';
import { DEFAULT_ROUTES } from '../contracts/words.js';
import { MINUTE_MS, SECOND_MS } from '../text/duration.js';
import { byClass, type PolicyConfig } from './schema/policy.js';
import type { TargetConfig } from './schema/target.js';
import type { TargetSection } from './section.js';
import type { Absolute } from './variables.js';

/** Its rungs are left empty, because they depend on the other targets. */
export function resolveTarget(
  sections: readonly TargetSection[],
  name: string,
  own: TargetConfig,
  defaults: PolicyConfig,
  absolute: Absolute,
): Target {
  const windowMs = own.caps?.window ?? defaults.caps?.window ?? 10 * MINUTE_MS;
  const core: Partial<Target> = {
    name,
    mode: own.mode ?? defaults.mode ?? 'act',
    routes: byClass((cause) => own.routes?.[cause] ?? defaults.routes?.[cause] ?? DEFAULT_ROUTES[cause]),
    caps: {
      max: own.caps?.max ?? defaults.caps?.max ?? 3,
      windowMs,
      retry: own.caps?.retry ?? defaults.caps?.retry ?? true,
    },
    backoffMs: own.backoff ?? defaults.backoff ?? [SECOND_MS, 4 * SECOND_MS, 16 * SECOND_MS],
    verify: {
      settleMs: own.verify?.settle ?? defaults.verify?.settle ?? SECOND_MS,
      timeoutMs: own.verify?.timeout ?? defaults.verify?.timeout ?? 30 * SECOND_MS,
      watchMs: own.verify?.watch ?? defaults.verify?.watch ?? 30 * MINUTE_MS,
      alertTimeoutMs: own.verify?.alertTimeout ?? defaults.verify?.alertTimeout ?? 10 * MINUTE_MS,
    },
    tries: own.tries ?? defaults.tries ?? 1,
    maxSteps: own.maxSteps ?? defaults.maxSteps ?? 6,
    maxAgeMs: own.maxAge ?? defaults.maxAge ?? 5 * MINUTE_MS,
    minConfidence: own.minConfidence ?? defaults.minConfidence ?? 0.5,
    pageAfterMs: own.pageAfter ?? defaults.pageAfter ?? 15 * MINUTE_MS,
    dependsOn: [...new Set(own.dependsOn)],
    priority: own.priority ?? 0,
    group: own.group ?? null,
    revision: own.revision === '' ? null : (own.revision ?? null),
    files: (own.files ?? []).map(({ path, from }) => ({ path: absolute(path), from: absolute(from) })),
    shed: {
      pause: [...new Set(own.shed?.pause)],
      stop: [...new Set(own.shed?.stop)],
      limit: new Map(Object.entries(own.shed?.limit ?? {})),
      forMs: own.shed?.for ?? 5 * MINUTE_MS,
    },
    pidfile: own.pidfile ? absolute(own.pidfile) : null,
    rungs: [],
    pattern: isPattern(name) ? resolvePattern(name, own, windowMs) : null,
  };
  const target = core as Target;
  for (const section of sections) Object.assign(target, section.resolveTarget?.(own, { absolute, defaults, target }));
  return target;
}

function resolvePattern(name: string, { instances }: TargetConfig, windowMs: number): PatternSettings {
  return {
    name,
    max: instances?.max ?? 1000,
    ttlMs: instances?.ttl ?? 60 * MINUTE_MS,
    caps: { max: instances?.caps?.max ?? 10, windowMs: instances?.caps?.window ?? windowMs },
  };
}
