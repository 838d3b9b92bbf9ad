import type { Route } from '../route.js';

export type FleetControl = object;

export const FLEET_ROUTES: readonly Route[] = [];
