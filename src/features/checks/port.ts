import type { Port } from '../../daemon/feature.js';

export const NEEDS = {
  services: [
    'redactor',
    'settings',
    'events',
    'loop',
    'control',
    'table',
    'store',
    'bus',
    'intake',
    'probe',
    'rungs',
    'detectors',
  ],
  peers: ['paging', 'statistics', 'investigation'],
} as const;

export type ChecksPort = Port<typeof NEEDS>;
