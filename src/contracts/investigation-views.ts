/** What the API says of investigations and models. Times are RFC 3339. */

export const CAUSE_KINDS = [
  'port-taken',
  'missing-module',
  'missing-variable',
  'out-of-memory',
  'disk-full',
  'dependency-refused',
  'new-generation',
  'payload-drift',
  'code-exception',
  'bad-data',
  'other',
] as const;
export type CauseKind = (typeof CAUSE_KINDS)[number];

export const REMEDY_KINDS = ['rollback', 'transform', 'code-fix', 'restart', 'configure', 'person', 'none'] as const;
export type RemedyKind = (typeof REMEDY_KINDS)[number];

/** One piece of what was read, bounded and redacted. */
export interface Exhibit {
  /** What findings cite: `E1`, `E2` and so on. */
  readonly id: string;
  /** That of the incident's evidence, or `logs`, `generations`, `commits`, `source`, `data-check`, `payload`, `dependency`. */
  readonly kind: string;
  readonly title: string;
  readonly lines: readonly string[];
}

export interface Finding {
  readonly kind: CauseKind;
  readonly summary: string;
  /** The ids of exhibits; never empty. */
  readonly cites: readonly string[];
  /** The model that suggested it; null for a built-in rule. */
  readonly model: string | null;
}

export interface Recommendation {
  readonly kind: RemedyKind;
  readonly summary: string;
  /** The command that helps, as it follows "remedyd". No model writes it. */
  readonly next: string;
  readonly model: string | null;
}

export type ModelFailure =
  /** It could not be reached, was silent, overloaded or rate-limited. */
  | 'unavailable'
  /** A wrong key, an unknown model, a spent quota or a bad request: asking again would not help. */
  | 'denied'
  | 'overflow'
  | 'truncated'
  | 'declined'
  | 'bad-schema'
  | 'foreign-evidence'
  | 'inconclusive';

/** One request to a model. */
export interface ModelTry {
  readonly model: string;
  readonly outcome: 'accepted' | ModelFailure;
  readonly detail: string | null;
}

export interface Investigation {
  readonly incident: string;
  readonly state: 'queued' | 'running' | 'done' | 'failed';
  /** Why it waits or failed; null otherwise. */
  readonly reason: 'waiting-turn' | 'daily-limit' | 'kept-for-unsettled' | 'investigation-failed' | null;
  /** The same in words. */
  readonly why: string | null;
  /** Who asked for it; null if nobody did. */
  readonly actor: string | null;
  readonly startedAt: string | null;
  readonly endedAt: string | null;
  /** The most probable cause, which is one of the findings; null if none was found. */
  readonly cause: Finding | null;
  /** Null until it is done. */
  readonly remedy: Recommendation | null;
  readonly findings: readonly Finding[];
  readonly exhibits: readonly Exhibit[];
  /** What it should have read and could not. */
  readonly gaps: readonly string[];
  readonly modelTries: readonly ModelTry[];
}

export interface ModelCheck {
  readonly name: string;
  readonly provider: string;
  readonly model: string;
  /** It answered, took the key and knows the model. */
  readonly ok: boolean;
  readonly detail: string;
}

export interface ModelCheckList {
  readonly models: readonly ModelCheck[];
}
