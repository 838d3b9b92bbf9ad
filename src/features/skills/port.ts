import type { Port } from '../../daemon/feature.js';

export const NEEDS = {
  services: ['log', 'redactor', 'settings', 'events', 'loop', 'control', 'table', 'probe', 'controllers'],
  peers: ['checks'],
} as const;

export type SkillsPort = Port<typeof NEEDS>;
