import type { Route } from '../route.js';

export type NotifyControl = object;

export const NOTIFY_ROUTES: readonly Route[] = [];
