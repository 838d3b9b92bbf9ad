import type { Operation } from '../../../payload/operations.js';
import type { Patch, RepositoryAccess } from '../../delivery/types.js';

/** What `preparePatch` of prepare.ts takes. It answers with a `PatchResult`, or throws a `RepositoryRefusal`. */
export interface PatchRequest extends RepositoryAccess {
  /** What was running when the incident began. Null stands for the checkout's HEAD. */
  readonly commit: string | null;
  /** A segment such as `:id` or `{id}` stands for any parameter. */
  readonly route: { readonly method: string; readonly path: string };
  readonly hint?: HandlerHint | null;
  readonly operations: readonly Operation[];
  /** Request bodies, as JSON values. */
  readonly samples: readonly unknown[];
}

export interface HandlerHint {
  /** From `repo.path`. */
  readonly file: string;
  readonly function?: string | null;
}

export interface HandlerPlace {
  readonly commit: string;
  /** From the root of the repository. */
  readonly file: string;
  readonly line: number;
  readonly name: string | null;
}

export interface PatchResult {
  readonly patch: Patch;
  readonly atIncident: HandlerPlace;
  readonly atTip: HandlerPlace;
  /** For each sample, in order, the body that the handler would go on with. */
  readonly outputs: readonly unknown[];
}
