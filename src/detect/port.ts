import type { Log } from '../contracts/log.js';
import type { Target } from '../contracts/settings.js';
import type { DiagnosisClass, Verdict } from '../contracts/words.js';

/** A detector's diagnosis. Its text is redacted and cut to size on the way in. */
export interface Finding {
  readonly target: string;
  readonly class: DiagnosisClass;
  /** Tells apart problems of one class, such as routes; empty for the target as a whole. */
  readonly key: string;
  /** Names the incident, so it must hold no raw outside text. Null for the usual title of the class. */
  readonly title: string | null;
  readonly status: 'firing' | 'cleared';
  readonly summary: string;
  readonly lines: readonly string[];
  /** Its clearing closes the incident with no watch, as there is nothing to watch between one run and the next. */
  readonly final?: boolean;
  /** The remedies for this very problem, in place of the route for its class. */
  readonly route?: readonly string[];
}

export interface Question {
  readonly target: string;
  readonly class: DiagnosisClass;
  readonly key: string;
  /** When the last action on the target ended, on the daemon's clock. Only what happened later counts. */
  readonly actedAt: number | null;
}

/** Small records that survive the daemon, stored along with the findings of the same turn of the event loop. */
export interface Memory {
  get(key: string): unknown;
  set(key: string, record: object | null): void;
}

export interface DetectorContext {
  readonly stateDir: string;
  readonly log: Log;
  readonly memory: Memory;
  /** The daemon's clock, in ms. It ignores the wall clock, and goes on across restarts. */
  now(): number;
  report(finding: Finding): void;
  /** False while the target is stopped, shed, deploying or being acted on, when what is seen of it means nothing. */
  isObservable(target: string): boolean;
}

/** Emits diagnoses, and is the witness for them. */
export interface Detector {
  /** Called at the start and after each reload, with every target. */
  configure(targets: readonly Target[]): void;
  observe(question: Question): Verdict;
  /** What `remedyd status` shows of its work on a target. */
  describe?(target: string): Readonly<Record<string, unknown>> | undefined;
  close(): Promise<void>;
}

/** Why a target is failing, with the facts in plain words. */
export interface Assessment {
  readonly class: DiagnosisClass;
  readonly facts: readonly string[];
}

/** Requests a second: of late, and as is usual for the target. */
export interface RequestRate {
  readonly recent: number;
  readonly usual: number | null;
}
