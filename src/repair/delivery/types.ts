import type { RepairSettings, Repo } from '../settings.js';

/** What it takes to work on a private clone of a target's repository. */
export interface RepositoryAccess {
  readonly repo: Repo;
  /** Its token also lets git reach a private repository over HTTPS. */
  readonly github?: RepairSettings['github'];
  /** The clone is made under this folder, and removed again. */
  readonly workDir: string;
  readonly signal?: AbortSignal;
}

/** What `deliver` of deliver.ts takes. It answers with a `DeliveryResult`, and may be called again at any time. */
export interface DeliveryRequest extends RepositoryAccess {
  readonly github: RepairSettings['github'];
  readonly patch: Patch;
  /** The patch's fingerprint as the approval recorded it. */
  readonly approvedFingerprint: string;
  /** The same on every try, such as the proposal's id. With the fingerprint it names the branch. */
  readonly id: string;
  /** Plain text, like `description`: neither can mention anyone, close an issue or hold markup. */
  readonly title: string;
  readonly description: string;
}

export interface PullRequest {
  readonly number: number;
  readonly url: string;
  readonly state: 'open' | 'closed' | 'merged';
}

export interface Delivered {
  readonly branch: string;
  readonly commit: string;
  readonly pullRequest: PullRequest | null;
}

export type DeliveryResult =
  | ({ readonly ok: true } & Delivered)
  | {
      readonly ok: false;
      readonly reason: string;
      readonly message: string;
      /** How long to wait before another try. Null where only a person can help. */
      readonly retryAfterMs: number | null;
    };

export interface Patch {
  /** A unified diff that `git apply` takes at `baseCommit`. */
  readonly diff: string;
  readonly baseCommit: string;
  /** Covers the diff and the base commit. */
  readonly fingerprint: string;
}
