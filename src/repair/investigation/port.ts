import type { Port } from '../../daemon/feature.js';

export const NEEDS = {
  services: ['log', 'redactor', 'settings', 'events', 'loop', 'control', 'table', 'store', 'history'],
  peers: ['paging', 'transforms'],
} as const;

export type InvestigationPort = Port<typeof NEEDS>;
