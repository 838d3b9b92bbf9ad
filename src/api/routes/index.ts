import type { Route } from '../route.js';
import { COMMANDS_ROUTES } from './commands.js';
import { CORE_ROUTES } from './core.js';

/** Those that are no feature's. */
export const DAEMON_ROUTES: readonly Route[] = [...CORE_ROUTES, ...COMMANDS_ROUTES];
