import type { FeatureDefinition } from '../../daemon/feature.js';

export default {
  name: 'statistics',
  verbs: () => import('./verbs.js'),
  service: () => import('./feature.js'),
} satisfies FeatureDefinition;
