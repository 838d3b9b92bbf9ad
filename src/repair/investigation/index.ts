import type { FeatureDefinition } from '../../daemon/feature.js';
import { registerInvestigation } from './verbs.js';

export default {
  name: 'investigation',
  config: () => import('./config.js'),
  verbs: registerInvestigation,
  service: () => import('./feature.js'),
} satisfies FeatureDefinition;
