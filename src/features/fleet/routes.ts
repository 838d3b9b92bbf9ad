import { ok, viewRoute, type Route } from '../../api/route.js';
import type { FleetFeature } from './feature.js';

export const ROUTES: readonly Route<FleetFeature>[] = [
  viewRoute('/fleet', {
    summary: 'Every daemon on this NATS, and the slots of each group.',
    response: 'FleetView',
    answer: async ({ service }) => ok(await (await service.load()).view()),
  }),
];
