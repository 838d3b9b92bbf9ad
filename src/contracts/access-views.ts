import type { Receipt } from './views.js';
import type { Role } from './words.js';

export interface SessionView {
  /** The name of the token, as the record shows it. */
  readonly actor: string;
  /** Those that it was given, and those that they include. */
  readonly roles: readonly Role[];
  /** Null for a token that is not a session. */
  readonly expiresAt: string | null;
}

export interface NewSession extends SessionView {
  /** To be sent as `Authorization: Bearer`. It is shown only this once. */
  readonly token: string;
  readonly expiresAt: string;
}

export interface SignIn {
  /** Good for one session. */
  readonly code: string;
  readonly expiresAt: string;
  /** The Health page with the code, at the configured `url` or else the listening address. */
  readonly url: string;
}

export interface SignOut {
  readonly ended: true;
}

export type HealthStatus = 'ok' | 'degraded' | 'failing';

export interface HealthPart {
  readonly status: HealthStatus;
  readonly detail: string;
  /** The channels, rungs or targets that are not well. */
  readonly problems: readonly { readonly name: string; readonly detail: string }[];
}

export interface HealthView {
  /** That of the worst part. */
  readonly status: HealthStatus;
  readonly parts: {
    readonly bus: HealthPart;
    readonly state: HealthPart;
    readonly channels: HealthPart;
    readonly rungs: HealthPart;
    readonly targets: HealthPart;
  };
}

export interface Issue {
  /** Today one of bus, channel, approval, incident, pause and rung. */
  readonly kind: string;
  readonly urgency: 'critical' | 'high' | 'low';
  readonly title: string;
  readonly detail: string;
  readonly target: string | null;
  readonly incident: string | null;
  readonly since: string | null;
  readonly acknowledgedBy: string | null;
  /** The command that helps next. */
  readonly next: string;
}

export interface IssueList {
  /** Most urgent first, and among equals the oldest. */
  readonly issues: readonly Issue[];
  /** How many there are, listed or not. */
  readonly total: number;
}

/** A batch of CloudEvents has a receipt for each. */
export type DiagnosisReceipt = Receipt | { readonly events: readonly Receipt[] };

export interface AlertCounts {
  readonly accepted: number;
  readonly rejected: number;
}

export interface Failure {
  /** The cause, in one line. */
  readonly error: string;
  /** The same as a word for programs. */
  readonly reason: string;
}
