import type { FeatureDefinition } from '../../daemon/feature.js';
import { registerSkills } from './verbs.js';

export default {
  name: 'skills',
  config: () => import('./config.js'),
  verbs: registerSkills,
  service: () => import('./feature.js'),
} satisfies FeatureDefinition;
