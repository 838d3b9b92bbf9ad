import type { Route } from '../route.js';

export type SkillsControl = object;

export const SKILLS_ROUTES: readonly Route[] = [];
