import type { FeatureDefinition } from '../../daemon/feature.js';
import { registerStatistics } from './verbs.js';

export default {
  name: 'statistics',
  verbs: registerStatistics,
  service: () => import('./feature.js'),
} satisfies FeatureDefinition;
