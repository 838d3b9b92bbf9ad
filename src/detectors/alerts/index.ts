import type { FeatureDefinition } from '../../daemon/feature.js';

/** Alerts are posted to the daemon, so this detector is a route and its service. */
export default {
  name: 'alerts',
  config: () => import('./config.js'),
  service: () => import('./service.js'),
} satisfies FeatureDefinition;
