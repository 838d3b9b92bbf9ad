import type { JsonObject, Policy, StepName } from './skill.js';

export const CONNECTIVITY_SKILL = 'diagnose-connectivity';
export const BEHAVIOUR_SKILL = 'review-behaviour';

export interface SkillsSettings {
  readonly policy: Policy;
  /** The rest of each skill in the policy. */
  readonly definitions: ReadonlyMap<string, Definition>;
  readonly maintenance: Maintenance;
  /** By target. */
  readonly disks: ReadonlyMap<string, DiskSettings>;
  /** By target or pattern, where it is declared. */
  readonly rebalance: ReadonlyMap<string, Partial<RebalanceSettings>>;
}

export interface Definition {
  readonly kind: 'action' | 'built-in' | 'declared';
  readonly input: JsonObject;
  readonly output: JsonObject;
  /** The key of the rule that gave it its permission; null where none did. */
  readonly rule: string | null;
  /** What its commands plainly destroy, in words. */
  readonly destroys: string | null;
  readonly commands: Commands | null;
}

export interface Commands {
  readonly steps: Readonly<Partial<Record<StepName, readonly string[]>>>;
  readonly cwd: string;
  readonly env: Readonly<Record<string, string>>;
  readonly timeoutMs: number;
}

export interface Maintenance {
  readonly windows: readonly MaintenanceWindow[];
  readonly nice: number;
  readonly memoryBytes: number;
}

export interface MaintenanceWindow {
  readonly schedule: string;
  readonly timezone: string | null;
  readonly forMs: number;
}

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

export interface RebalanceSettings {
  readonly sustainMs: number;
  readonly pressurePercent: number;
}
