import type { Port } from '../../daemon/feature.js';

export const NEEDS = {
  services: ['log', 'redactor', 'settings', 'events', 'loop', 'control', 'table', 'history', 'deploy'],
  peers: ['paging', 'investigation'],
} as const;

export type CodeFixPort = Port<typeof NEEDS>;
