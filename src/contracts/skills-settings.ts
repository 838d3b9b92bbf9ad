import type { Policy } from './skill.js';

export interface SkillsSettings {
  readonly policy: Policy;
}
