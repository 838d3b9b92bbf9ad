import type { RouteSchema } from '../../payload/rules.js';

export const OPERATIONS_MAX = 32;

export interface TransformsSettings {
  readonly maxOperations: number;
  readonly stopgap: { readonly forMs: number; readonly maxMs: number };
  /** Only the targets that declare a schema. */
  readonly targets: ReadonlyMap<string, TargetTransforms>;
}

export interface TargetTransforms {
  readonly routes: readonly RouteSchema[];
  /** Names of fields, and pointers, that no transform may touch, beyond the built-in ones. */
  readonly protectedFields: readonly string[];
  /** Where the handler of a route is, for one that cannot be found from its route. */
  readonly handlers: ReadonlyMap<string, { readonly file: string; readonly function: string | null }>;
}

declare module '../../contracts/settings.js' {
  interface FeatureSettings {
    readonly transforms: TransformsSettings;
  }
}
