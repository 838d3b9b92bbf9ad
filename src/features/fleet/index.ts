import type { FeatureDefinition } from '../../daemon/feature.js';
import { registerFleet } from './verbs.js';

export default {
  name: 'fleet',
  config: () => import('./config.js'),
  verbs: registerFleet,
  service: () => import('./feature.js'),
} satisfies FeatureDefinition;
