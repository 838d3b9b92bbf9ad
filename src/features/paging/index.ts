import type { FeatureDefinition } from '../../daemon/feature.js';
import { registerPaging } from './verbs.js';

export default {
  name: 'paging',
  config: () => import('./config.js'),
  verbs: registerPaging,
  service: () => import('./feature.js'),
} satisfies FeatureDefinition;
