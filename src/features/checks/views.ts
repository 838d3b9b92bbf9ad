import type { BundleName } from '../../contracts/words.js';

/** The check bundles, and what they last found. Times are RFC 3339. */

export const BUNDLE_CHECKS = {
  connectivity: ['bus', 'probes', 'rungs', 'channels'],
  resources: ['state', 'disks', 'memory', 'load'],
  pipeline: ['intake', 'outbox', 'detectors', 'models'],
  behaviour: ['stalled-plans', 'failing-remedies', 'flapping'],
} as const;
export type CheckName = (typeof BUNDLE_CHECKS)[BundleName][number];

/** From the worst to the best. `skipped` had nothing to look at, and only `failed` opens an incident. */
export const CHECK_STATUSES = ['failed', 'warning', 'passed', 'skipped'] as const;
export type CheckStatus = (typeof CHECK_STATUSES)[number];

export interface CheckFinding {
  /** What was looked at: a target, a channel, a folder. */
  readonly subject: string;
  readonly status: CheckStatus;
  readonly detail: string;
}

export interface CheckResult {
  /** The worst of its findings. */
  readonly status: CheckStatus;
  readonly summary: string;
  /** The worst first, and 20 at most. */
  readonly findings: readonly CheckFinding[];
  readonly at: string;
  readonly tookMs: number;
}

export interface CheckView {
  readonly name: CheckName;
  readonly title: string;
  readonly running: boolean;
  /** Null if it has never run. */
  readonly last: CheckResult | null;
}

export interface BundleView {
  readonly name: BundleName;
  readonly title: string;
  /** The worst of its checks' last results; null if none has run. */
  readonly status: CheckStatus | null;
  /** In words, as "every 5m"; null if it runs only on request. */
  readonly schedule: string | null;
  readonly nextAt: string | null;
  readonly checks: readonly CheckView[];
}

export interface BundleList {
  readonly bundles: readonly BundleView[];
}
