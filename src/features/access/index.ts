import type { FeatureDefinition } from '../../daemon/feature.js';
import { registerAccess } from './verbs.js';

export default {
  name: 'access',
  config: () => import('./config.js'),
  verbs: registerAccess,
  service: () => import('./feature.js'),
} satisfies FeatureDefinition;
