import type { Role } from '../../contracts/words.js';

export interface TokenSettings {
  readonly name: string;
  /** Null where the configuration gives only the digest. */
  readonly token: string | null;
  readonly sha256: string;
  readonly roles: readonly Role[];
  readonly source: string | null;
}

export interface AccessSettings {
  readonly tokens: readonly TokenSettings[];
  readonly hosts: readonly string[];
  readonly sessionTtlMs: number;
}

declare module '../../contracts/settings.js' {
  interface FeatureSettings {
    readonly access: AccessSettings;
  }
}
