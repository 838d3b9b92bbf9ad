import type { Patch, PatchRefusal } from '../../delivery/types.js';
import type { RepairSettings, Repo } from '../../settings.js';
import type { Operation } from '../candidate.js';

/** What `preparePatch` of prepare.ts takes. It answers with a `PatchResult`. */
export interface PatchRequest {
  readonly repo: Repo;
  /** Its token lets git read a private repository over HTTPS. */
  readonly github?: RepairSettings['github'];
  /** A private clone is made under this folder, and removed again. */
  readonly workDir: string;
  /** What was running when the incident began. Null stands for the checkout's HEAD. */
  readonly commit: string | null;
  /** A segment such as `:id` or `{id}` stands for any parameter. */
  readonly route: { readonly method: string; readonly path: string };
  readonly hint?: HandlerHint | null;
  readonly operations: readonly Operation[];
  /** Request bodies, as JSON values. */
  readonly samples: readonly unknown[];
  readonly signal?: AbortSignal;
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

export type PatchResult =
  | {
      readonly ok: true;
      readonly patch: Patch;
      readonly atIncident: HandlerPlace;
      readonly atTip: HandlerPlace;
      /** For each sample, in order, the body that the handler would go on with. */
      readonly outputs: readonly unknown[];
    }
  | {
      readonly ok: false;
      readonly reason: PatchRefusal;
      readonly message: string;
      /** The same request may succeed later, so this is no verdict on the candidate. */
      readonly retry: boolean;
    };
