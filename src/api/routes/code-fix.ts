import type { Route } from '../route.js';

export type CodeFixControl = object;

export const CODE_FIX_ROUTES: readonly Route[] = [];
