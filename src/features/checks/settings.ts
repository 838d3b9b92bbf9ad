import type { BundleName } from '../../contracts/words.js';
import type { CheckName } from './views.js';

export interface BundleSchedule {
  readonly when: { readonly everyMs: number } | { readonly cron: string; readonly timezone: string | null };
  /** Those of the bundle's checks that the schedule runs. */
  readonly checks: readonly CheckName[];
}

export interface ResourceLimits {
  readonly diskPercent: number;
  readonly memoryPercent: number;
  readonly loadPerCpu: number;
  /** Folders whose disks are looked at, beside those that the targets use. */
  readonly paths: readonly string[];
}

export interface ChecksSettings {
  readonly schedules: ReadonlyMap<BundleName, BundleSchedule>;
  readonly resources: ResourceLimits;
  readonly stalledAfterMs: number;
}

declare module '../../contracts/settings.js' {
  interface FeatureSettings {
    readonly checks: ChecksSettings;
  }
}
