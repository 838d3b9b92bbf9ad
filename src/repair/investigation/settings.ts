import type { ModelSettings } from '../models/port.js';

export interface InvestigationSettings {
  /** How many may start unasked in any 24 hours. */
  readonly perDay: number;
  readonly afterMs: number;
  /** Cheapest first. */
  readonly models: readonly ModelSettings[];
  /** By target or pattern. */
  readonly dataChecks: ReadonlyMap<string, readonly DataCheck[]>;
}

export interface DataCheck {
  readonly name: string;
  readonly argv: readonly string[];
  readonly cwd: string;
  readonly timeoutMs: number;
}

declare module '../../contracts/settings.js' {
  interface FeatureSettings {
    readonly investigation: InvestigationSettings;
  }
}
