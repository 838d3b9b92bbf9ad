import type { Port } from '../../daemon/feature.js';

export const NEEDS = {
  services: ['log', 'redactor', 'settings', 'idPrefix', 'events', 'loop', 'table', 'outbox', 'bus', 'api'],
  peers: [],
} as const;

export type PagingPort = Port<typeof NEEDS>;
