import type { FeatureDefinition } from '../../daemon/feature.js';
import { registerChecks } from './verbs.js';

export default {
  name: 'checks',
  config: () => import('./config.js'),
  verbs: registerChecks,
  service: () => import('./feature.js'),
} satisfies FeatureDefinition;
