import { z } from 'zod';
import { PLAIN_NAME } from '../../contracts/patterns.js';
import { CLASSES, MODES, ROUTE_STEPS, type DiagnosisClass, type RouteStep } from '../../contracts/words.js';
import * as v from './values.js';

/** Whether a skill has the name is checked once the skills are known. */
const routeStep = v.matching(PLAIN_NAME, `one of ${ROUTE_STEPS.join(', ')}, or the name of a skill`);

function faultOf(cause: DiagnosisClass, steps: RouteStep[]): string | undefined {
  if (cause === 'ambiguous') {
    const quiet = steps.length === 0 || (steps.length === 1 && steps[0] === 'page');
    return quiet ? undefined : 'must be [page] or []: weak evidence is no ground for an action';
  }
  if (steps.length === 0) return 'must not be empty; write [page] to leave it to a person';
  const disruptive = steps.find((step) => step === 'restart' || step === 'redeploy');
  if (disruptive && (cause === 'contention' || cause === 'external-load')) {
    return `${disruptive} cannot be routed for ${cause}, whose cause lies outside the target; use shed or page`;
  }
  return steps.slice(0, -1).includes('page') ? 'page ends a route, so it must come last' : undefined;
}

export function byClass<Value>(valueOf: (cause: DiagnosisClass) => Value): Record<DiagnosisClass, Value> {
  return Object.fromEntries(CLASSES.map((cause) => [cause, valueOf(cause)])) as Record<DiagnosisClass, Value>;
}

function route(cause: DiagnosisClass): z.ZodType<RouteStep[]> {
  return v.listOf(routeStep).superRefine((steps, context) => {
    const message = faultOf(cause, steps);
    if (message !== undefined) context.addIssue({ code: 'custom', message });
  });
}

export const mode = v.oneOf(MODES).describe('Whether remedies are carried out, await approval, or are only recorded.');

const retry = z
  .union([v.flag, v.duration])
  .describe('Past the cap: true for trials that grow further apart, a duration for a fixed wait, false for none.');

/** What `defaults` sets, and a target overrides field by field. */
export const policySchema = v.fields({
  mode,
  routes: v.fields(byClass(route)).describe('The actions or skills for each class, in order.'),
  caps: v
    .fields({ max: v.numberIn('integer', 1, 100_000), window: v.duration, retry })
    .describe('At most `max` attempts of one action in any `window`.'),
  backoff: v
    .listOf(v.durationOrZero)
    .refine((waits) => waits.length > 0, 'needs at least one duration; write 0s for no wait')
    .describe('The waits between attempts; the last repeats.'),
  verify: v.fields({ settle: v.durationOrZero, timeout: v.duration, watch: v.duration, alertTimeout: v.duration }),
  tries: v.numberIn('integer', 1, 100_000).describe('Failed attempts before the next rung or action takes over.'),
  maxSteps: v.numberIn('integer', 1, 100_000).describe('Attempts in all before a person is paged.'),
  maxAge: v.duration.describe('An older diagnosis is acted on only if a witness confirms it.'),
  minConfidence: v.numberIn('number', 0, 1).describe('A less confident diagnosis is handled as ambiguous.'),
  pageAfter: v.duration.describe('A target that is down for this long pages.'),
});
export type PolicyConfig = z.output<typeof policySchema>;
