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

export type DeliveryTasks = Readonly<
  Record<'deliver', (request: DeliveryRequest, signal: AbortSignal) => Promise<DeliveryResult>>
>;

export type DeliveryResult =
  | ({ readonly ok: true } & Delivered)
  | {
      readonly ok: false;
      readonly reason: string;
      readonly message: string;
      /** How long to wait before another try. Null where only a person can help. */
      readonly retryAfterMs: number | null;
    };

/** These can end any work on a clone. */
type CloneRefusal =
  'repository-unreadable' | 'branch-not-found' | 'remote-unreachable' | 'remote-denied' | 'conflict' | 'git-failed';

export type DeliveryRefusal =
  | CloneRefusal
  | 'not-approved'
  | 'no-remote'
  | 'branch-taken'
  | 'push-rejected'
  | 'no-token'
  | 'github-denied'
  | 'github-rejected'
  | 'github-unreachable'
  | 'rate-limited';

export interface Patch {
  /** A unified diff that `git apply` takes at `baseCommit`. */
  readonly diff: string;
  readonly baseCommit: string;
  /** Covers the diff and the base commit. */
  readonly fingerprint: string;
}

export type PatchRefusal =
  | CloneRefusal
  | 'repository-too-large'
  | 'commit-not-found'
  | 'source-unreadable'
  | 'handler-not-found'
  | 'handler-ambiguous'
  | 'handler-shared'
  | 'body-not-found'
  | 'validation-first'
  | 'operations-unsupported'
  | 'replay-failed';
