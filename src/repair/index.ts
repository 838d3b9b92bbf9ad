import type { FeatureDefinition } from '../daemon/feature.js';

/** The settings that investigation, transforms and code fixes share. */
export default { name: 'repair', config: () => import('./config.js') } satisfies FeatureDefinition;
