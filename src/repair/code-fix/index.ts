import type { FeatureDefinition } from '../../daemon/feature.js';
import { registerCodeFix } from './verbs.js';

export default {
  name: 'code-fix',
  config: () => import('./config.js'),
  verbs: registerCodeFix,
  service: () => import('./feature.js'),
} satisfies FeatureDefinition;
