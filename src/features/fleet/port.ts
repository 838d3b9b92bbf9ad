import type { Port } from '../../daemon/feature.js';

export const NEEDS = {
  services: ['log', 'redactor', 'settings', 'idPrefix', 'events', 'loop', 'control', 'table', 'bus', 'api'],
  peers: ['paging'],
} as const;

export type FleetPort = Port<typeof NEEDS>;
