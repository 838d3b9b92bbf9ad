import type { Route } from '../route.js';

export type InvestigationControl = object;

export const INVESTIGATION_ROUTES: readonly Route[] = [];
