import { join } from 'node:path';
import type { Lease } from './files.js';
import type { Operation } from './operations.js';

/** What the daemon wants done with request bodies. It is a file, so a change needs no restart of the proxy. */
export interface PayloadRules {
  /** The proxy writes it as its receipt, once these rules are in force. */
  readonly id: string;
  readonly routes: readonly RouteSchema[];
  readonly stopgaps: readonly Stopgap[];
}

/** Its id is the proposal's. */
export interface Stopgap extends Lease {
  readonly route: string;
  readonly operations: readonly Operation[];
}

export function ruleFiles(stateDir: string, target: string): { rules: string; receipt: string } {
  const stem = join(stateDir, 'proxy', target);
  return { rules: `${stem}.payloads`, receipt: `${stem}.payloads-receipt` };
}

export interface RouteSchema {
  /** `METHOD /path`, where `:name` is any one segment. */
  readonly route: string;
  /** It stands alone: whatever it refers to in files has been taken in. */
  readonly schema: Readonly<Record<string, unknown>>;
}
