import type { FeatureDefinition } from '../../daemon/feature.js';
import { registerTransforms } from './verbs.js';

export default {
  name: 'transforms',
  config: () => import('./config.js'),
  verbs: registerTransforms,
  service: () => import('./feature.js'),
} satisfies FeatureDefinition;
