import type { Address } from './settings.js';
import type { DiagnosisClass } from './words.js';

/** When the failures of one route make an incident. */
export interface ErrorSettings {
  readonly count: number;
  readonly windowMs: number;
  /** The least share of the route's requests that must have failed as well; 0 for any. */
  readonly share: number;
  readonly maxRoutes: number;
}

export interface ProxySettings {
  readonly listen: Address;
  readonly upstream: string;
  /** How long, and how many, requests wait for an upstream that is not there. */
  readonly hold: { readonly timeoutMs: number; readonly max: number };
  /** How long the upstream may take to begin its answer. */
  readonly timeoutMs: number;
  /** The low-priority routes, as `/path` or `METHOD /path`, where `*` is any text and `:name` any one segment. */
  readonly shed: readonly string[];
}

export interface JobSettings {
  readonly schedule: string;
  /** An IANA name; null for the machine's own. */
  readonly timezone: string | null;
  /** Null for a job that runs elsewhere and checks in. */
  readonly argv: readonly string[] | null;
  readonly cwd: string;
  readonly env: Readonly<Record<string, string>>;
  readonly timeoutMs: number;
  /** How late a run or a check-in may be before it counts as missed. */
  readonly graceMs: number;
  readonly failures: number;
}

export interface AlertRule {
  /** Labels that an alert must have, with exactly these values. */
  readonly match: Readonly<Record<string, string>>;
  /** A target's name, in which `{label}` stands for that label's value. */
  readonly target: string;
  readonly class: DiagnosisClass;
}

/** The target that runs the front proxy of `name`. */
export function proxyTargetName(name: string): string {
  return `${name}.proxy`;
}

/** The one path that a front proxy answers by itself. The kernel would pass a TCP probe of one that hangs. */
export const PROXY_PROBE_PATH = '/.well-known/remedyd-proxy';

/** The target on which alerts that name no other are recorded. */
export const UNMATCHED_ALERTS = 'remedyd-alerts';

export interface DiskSettings {
  readonly path: string;
  readonly thresholdPercent: number;
  readonly goalPercent: number;
  readonly everyMs: number;
  readonly maxBytes: number;
  readonly clean: readonly CleanRule[];
}

export interface CleanRule {
  readonly folder: string;
  readonly patterns: readonly string[];
  readonly olderThanMs: number;
  /** Null to delete. */
  readonly archive: string | null;
}
