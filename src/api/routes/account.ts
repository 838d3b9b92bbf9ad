import type { Route } from '../route.js';

export type AccountControl = object;

export const ACCOUNT_ROUTES: readonly Route[] = [];
