import type { FeatureDefinition } from '../../daemon/feature.js';

export default {
  name: 'skills',
  config: () => import('./config.js'),
  verbs: () => import('./verbs.js'),
  service: () => import('./feature.js'),
} satisfies FeatureDefinition;
