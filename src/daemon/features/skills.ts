import type { SkillsControl } from '../../api/routes/skills.js';
import type { StepRequest, StepResult } from '../../contracts/skill.js';
import type { Feature, Host } from './feature.js';

export class SkillsFeature implements Feature, SkillsControl {
  constructor(private readonly host: Host) {}

  close(): Promise<void> {
    return Promise.resolve();
  }

  /** Never rejects. */
  runStep(_request: StepRequest, _signal: AbortSignal): Promise<StepResult> {
    return Promise.resolve({ outcome: 'failed', detail: 'no such skill', output: null });
  }
}
