import type { Route } from '../route.js';

export type AccessControl = object;

export const ACCESS_ROUTES: readonly Route[] = [];
