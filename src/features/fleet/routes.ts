import { ok, type Route } from '../../api/route.js';
import type { FleetFeature } from './feature.js';

export const ROUTES: readonly Route<FleetFeature>[] = [
  {
    method: 'GET',
    path: '/api/v1/fleet',
    role: 'viewer',
    summary: 'Every daemon on this NATS, and the slots of each group.',
    response: 'FleetView',
    answer: async ({ service }) => ok(await service.view()),
  },
];
