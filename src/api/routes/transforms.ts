import type { Route } from '../route.js';

export type TransformsControl = object;

export const TRANSFORMS_ROUTES: readonly Route[] = [];
