import type { Port } from '../../daemon/feature.js';

export const NEEDS = { services: ['log', 'redactor', 'settings', 'loop', 'intake'], peers: [] } as const;

export type AlertsPort = Port<typeof NEEDS>;
