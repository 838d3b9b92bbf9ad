import type { Port } from '../../daemon/feature.js';

export const NEEDS = {
  services: ['log', 'settings', 'events', 'loop', 'control', 'table', 'api', 'pendingIssues'],
  peers: ['paging'],
} as const;

export type AccessPort = Port<typeof NEEDS>;
