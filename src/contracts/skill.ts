import type { Action } from './words.js';

/** What the engine has to know of skills. How a step is carried out is the runner's business. */

export const SAFETY_LEVELS = ['safe', 'moderate', 'dangerous'] as const;
export type Safety = (typeof SAFETY_LEVELS)[number];

/** From the most permissive to the least. */
export const PERMISSIONS = ['automatic', 'ask', 'manual', 'never'] as const;
export type Permission = (typeof PERMISSIONS)[number];

export const STEP_NAMES = ['scan', 'remediate', 'verify'] as const;
export type StepName = (typeof STEP_NAMES)[number];

/** The actuator that attempts name when the skill runner carries them out. */
export const SKILL_RUNNER = 'skill';

export const DISK_SKILL = 'reduce-disk-pressure';
export const STABILISE_SKILL = 'stabilise-service';
export const REBALANCE_SKILL = 'rebalance-load';

/** After their scan, these skills remediate with an ordinary action, on its ladder and under its cap. */
export const DELEGATED: ReadonlyMap<string, Action> = new Map([
  [STABILISE_SKILL, 'restart'],
  [REBALANCE_SKILL, 'shed'],
]);

export const RESTARTS_SERVICE = 'restarts_service';
export const PAUSES_SERVICE = 'pauses_service';

export type Json = string | number | boolean | null | readonly Json[] | JsonObject;
export interface JsonObject {
  readonly [key: string]: Json;
}

export interface Skill {
  readonly name: string;
  readonly description: string;
  readonly tags: readonly string[];
  readonly safety: Safety;
  /** The steps that the runner carries out, in order. The three actions have none, and a delegated skill its scan. */
  readonly steps: readonly StepName[];
  /** Whether `remediate` may be run again after the daemon died during it. */
  readonly repeatable: boolean;
  /** Unless a person starts it, it waits for a maintenance window, where any are declared. */
  readonly heavy: boolean;
  /** What the policy comes to for this skill. */
  readonly permission: Permission;
  /** Over all targets, for automatic runs. */
  readonly rate: { readonly max: number; readonly windowMs: number } | null;
  /** Changes with whatever the skill would do, and so binds an approval to it. */
  readonly fingerprint: string;
}

export interface Policy {
  /** The three actions among them. */
  readonly skills: ReadonlyMap<string, Skill>;
  readonly maxPlans: number;
  readonly approvalTtlMs: number;
}

/** `not-needed` is for a scan. `uncertain` may have had its effect, and `denied` failed on credentials or permissions. */
export type StepOutcome = 'done' | 'not-needed' | 'failed' | 'denied' | 'uncertain' | 'cancelled';

export interface StepResult {
  readonly outcome: StepOutcome;
  readonly detail: string | null;
  /** It is stored with the incident, so it has to be redacted and small. */
  readonly output: JsonObject | null;
}

export interface StepRequest {
  readonly skill: string;
  readonly step: StepName;
  /** `remedyd` for a skill that is run on the daemon itself. */
  readonly target: string;
  readonly incident: { readonly id: string; readonly class: string };
  /** The same for every step of one plan, through restarts of the daemon, and never used for another. */
  readonly attempt: string;
  /** What a person gave; the skill's own defaults fill in the rest. */
  readonly input: JsonObject;
  /** The outputs of the steps that have finished. */
  readonly earlier: Readonly<Partial<Record<StepName, JsonObject>>>;
}

/** The disk detector watches the filesystem, and the disk skill cleans it. */
export interface DiskSettings {
  readonly path: string;
  readonly thresholdPercent: number;
  readonly goalPercent: number;
  readonly everyMs: number;
  readonly maxBytes: number;
  readonly clean: readonly CleanRule[];
}

export interface CleanRule {
  readonly folder: string;
  readonly patterns: readonly string[];
  readonly olderThanMs: number;
  /** Null to delete. */
  readonly archive: string | null;
}
