import type { Route } from '../route.js';
import { ACCESS_ROUTES } from './access.js';
import { ACCOUNT_ROUTES } from './account.js';
import { CHECKS_ROUTES } from './checks.js';
import { CODE_FIX_ROUTES } from './code-fix.js';
import { COMMANDS_ROUTES } from './commands.js';
import { CORE_ROUTES } from './core.js';
import { FLEET_ROUTES } from './fleet.js';
import { INVESTIGATION_ROUTES } from './investigation.js';
import { NOTIFY_ROUTES } from './notify.js';
import { SKILLS_ROUTES } from './skills.js';
import { TRANSFORMS_ROUTES } from './transforms.js';

export const ROUTES: readonly Route[] = [
  ...CORE_ROUTES,
  ...COMMANDS_ROUTES,
  ...NOTIFY_ROUTES,
  ...SKILLS_ROUTES,
  ...CHECKS_ROUTES,
  ...ACCOUNT_ROUTES,
  ...INVESTIGATION_ROUTES,
  ...TRANSFORMS_ROUTES,
  ...CODE_FIX_ROUTES,
  ...FLEET_ROUTES,
  ...ACCESS_ROUTES,
];
