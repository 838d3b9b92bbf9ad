import type { RepairSettings, Repo } from '../settings.js';

/** What `deliver` of deliver.ts takes. It answers with a `DeliveryResult`, and may be called again at any time. */
export interface DeliveryRequest {
  readonly repo: Repo;
  readonly github: RepairSettings['github'];
  /** A private clone is made under this folder, and removed again. */
  readonly workDir: string;
  readonly patch: Patch;
  /** The patch's fingerprint as the approval recorded it. */
  readonly approvedFingerprint: string;
  /** The same on every try, such as the proposal's id. With the fingerprint it names the branch. */
  readonly id: string;
  /** Plain text, like `description`: neither can mention anyone, close an issue or hold markup. */
  readonly title: string;
  readonly description: string;
  readonly signal?: AbortSignal;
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

export type DeliveryResult<Reason = DeliveryRefusal> =
  | ({ readonly ok: true } & Delivered)
  | {
      readonly ok: false;
      readonly reason: Reason;
      readonly message: string;
      /** How long to wait before another try. Null where only a person can help. */
      readonly retryAfterMs: number | null;
    };

export type DeliveryRefusal =
  | 'not-approved'
  | 'repository-unreadable'
  | 'no-remote'
  | 'branch-not-found'
  | 'remote-unreachable'
  | 'remote-denied'
  | 'conflict'
  | 'branch-taken'
  | 'push-rejected'
  | 'git-failed'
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
  | 'repository-unreadable'
  | 'repository-too-large'
  | 'commit-not-found'
  | 'branch-not-found'
  | 'remote-unreachable'
  | 'remote-denied'
  | 'source-unreadable'
  | 'handler-not-found'
  | 'handler-ambiguous'
  | 'handler-shared'
  | 'body-not-found'
  | 'validation-first'
  | 'operations-unsupported'
  | 'conflict'
  | 'replay-failed'
  | 'git-failed';
