import { PAUSES_SERVICE, RESTARTS_SERVICE, type Skill } from '../../contracts/skill.js';
import type { SkillsSettings } from '../../contracts/skills-settings.js';
import { ACTIONS } from '../../contracts/words.js';
import type { Section } from './section.js';

const action = (name: string): Skill => ({
  name,
  description: name,
  tags: [name === 'shed' ? PAUSES_SERVICE : RESTARTS_SERVICE],
  safety: 'moderate',
  steps: [],
  repeatable: false,
  heavy: false,
  permission: 'automatic',
  rate: null,
  fingerprint: name,
});

export const skills: Section<SkillsSettings> = {
  resolve: () => ({
    policy: { skills: new Map(ACTIONS.map((name) => [name, action(name)])), maxPlans: 4, approvalTtlMs: 3_600_000 },
  }),
};
