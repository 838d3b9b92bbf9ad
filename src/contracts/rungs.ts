import type { Action } from './words.js';

/** One actuator's place on a target's ladder. */
export interface Rung {
  readonly actuator: string;
  readonly actions: readonly Action[];
  /** For an action that a closed gate forbids: the setting that would open it, in words. */
  readonly gates: Readonly<Partial<Record<Action, string>>>;
  /** The targets that its `shed` works on. Empty where the controller chooses for itself what yields. */
  readonly sheds: readonly string[];
  /** After this long a call is abandoned, and its result is uncertain. */
  readonly timeoutMs: number;
  /** The actuator's optional methods that are worth calling for this target. */
  readonly queries?: readonly ('logs' | 'compare')[];
  /** It can tell the target's state. A `primary` observer goes before a pidfile, and a `fallback` after it. */
  readonly observer?: 'primary' | 'fallback';
  /** The settings that decide what its actions do. An approval lapses when they change. */
  readonly basis?: unknown;
  /** Its redeploy keeps what it replaces until told to commit or undo. The daemon learns this from the actuator. */
  readonly reversible?: boolean;
}

/** Add this to an actuator's own time-out, so that its error, which can say more, comes first. */
export const TIMEOUT_MARGIN_MS = 2000;

export function rung(actuator: string, actions: readonly Action[], timeoutMs: number, more?: Partial<Rung>): Rung {
  return { actuator, actions, gates: {}, sheds: [], timeoutMs, ...more };
}
