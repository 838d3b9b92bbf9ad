import type { JsonObject, Skill } from '../../contracts/skill.js';
import type { IncidentDetail } from '../../contracts/views.js';

export interface SkillView extends Omit<Skill, 'fingerprint'> {
  readonly kind: 'action' | 'built-in' | 'declared';
  /** The key of the rule that gave it its permission; null where none did. */
  readonly rule: string | null;
  /** What its commands plainly destroy, for which it can never be automatic. */
  readonly destroys: string | null;
  /** JSON Schemas. */
  readonly input: JsonObject;
  readonly output: JsonObject;
}

export interface MaintenanceView {
  /** Whether heavy work may start by itself now. */
  readonly open: boolean;
  /** When the window closes, or the next one opens; null where none is declared. */
  readonly until: string | null;
}

export interface SkillList {
  readonly skills: readonly SkillView[];
  readonly maxPlans: number;
  readonly approvalTtlMs: number;
  readonly maintenance: MaintenanceView;
}

/** A run that waits until its target is free. Meanwhile the target's `request` names it. */
export interface QueuedRun {
  readonly queued: true;
  readonly skill: string;
  readonly target: string;
}

export type SkillRun = IncidentDetail | QueuedRun;
