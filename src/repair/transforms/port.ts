import type { Port } from '../../daemon/feature.js';

export const NEEDS = {
  services: ['log', 'redactor', 'settings', 'events', 'loop', 'control', 'table', 'history'],
  peers: ['paging', 'investigation'],
} as const;

export type TransformsPort = Port<typeof NEEDS>;
