import type { JsonObject, StepName } from '../../contracts/skill.js';

export const CONNECTIVITY_SKILL = 'diagnose-connectivity';
export const BEHAVIOUR_SKILL = 'review-behaviour';

declare module '../../contracts/settings.js' {
  interface SkillsSettings {
    /** The rest of each skill in the policy. */
    readonly definitions: ReadonlyMap<string, Definition>;
    readonly maintenance: Maintenance;
    /** By target or pattern, where it is declared. */
    readonly rebalance: ReadonlyMap<string, Partial<RebalanceSettings>>;
  }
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

export interface RebalanceSettings {
  readonly sustainMs: number;
  readonly pressurePercent: number;
}
