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

export interface RouteSchema {
  /** `METHOD /path`, where `:name` is any one segment. */
  readonly route: string;
  /** It stands alone: whatever it refers to in files has been taken in. */
  readonly schema: Readonly<Record<string, unknown>>;
}
