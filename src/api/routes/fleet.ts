import type { FleetView } from '../../contracts/fleet-views.js';
import { ok, type Route } from '../route.js';

export interface FleetControl {
  view(): Promise<FleetView>;
}

export const FLEET_ROUTES: readonly Route[] = [
  {
    method: 'GET',
    path: '/api/v1/fleet',
    role: 'viewer',
    summary: 'Every daemon on this NATS, and the slots of each group.',
    response: 'FleetView',
    answer: async ({ control }) => ok(await control.fleet.view()),
  },
];
