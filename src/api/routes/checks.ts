import type { Route } from '../route.js';

export type ChecksControl = object;

export const CHECKS_ROUTES: readonly Route[] = [];
