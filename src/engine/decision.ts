import type { Target } from '../contracts/settings.js';
import type { IncidentState } from '../contracts/words.js';
import type { Budget, Incident, Plan } from './incident-state.js';
import type { Step } from './ladder.js';
import type { Pass } from './pass.js';
import type { Reason } from './reasons.js';

export interface Hold {
  readonly kind: 'hold';
  readonly state: IncidentState;
  readonly reason: Reason;
  readonly detail?: string | undefined;
  /** When to decide again, if nothing else happens first. */
  readonly until?: number;
  /** When a target that is down is next started. */
  readonly trialAt?: number;
  readonly plan?: Plan;
  /** A limit was hit, so later attempts are retries. */
  readonly stalls?: true;
  /** Only a slot in the target's group is lacking. */
  readonly claims?: true;
}

export interface Go {
  readonly kind: 'go';
  readonly step: Step;
  readonly position: number;
  readonly budget: Budget | null;
  readonly reason: Reason;
}

export interface Situation {
  readonly pass: Pass;
  readonly config: Target;
  /** We saw it die; and `deadChild` if it is a child of ours, which is restarted in every mode. */
  readonly dead: boolean;
  readonly deadChild: boolean;
  /** What would be done if every guard let it, or the page that stands in its place. */
  readonly remedy: Go | Hold;
}

export interface Case extends Situation {
  readonly incident: Incident;
}

export type Guard = (subject: Case) => Hold | Go | undefined;

export function hold(state: IncidentState, reason: Reason, more: Partial<Hold> = {}): Hold {
  return { kind: 'hold', state, reason, ...more };
}

/** The first with something to say decides. */
export function firstWord(guards: readonly Guard[], subject: Case): Hold | Go | undefined {
  for (const guard of guards) {
    const decision = guard(subject);
    if (decision) return decision;
  }
  return undefined;
}
