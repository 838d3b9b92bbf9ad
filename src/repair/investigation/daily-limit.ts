import type { IncidentSummary } from '../../contracts/messages.js';
import type { Incident } from '../../engine/incident-state.js';

export const DAY_MS = 24 * 3_600_000;

export interface Waiting {
  readonly id: string;
  /** Who asked for it; null if nobody did. */
  readonly actor: string | null;
  readonly dueAt: number;
  readonly settled: boolean;
}

export interface DailyLimit {
  readonly perDay: number;
  /** When each automatic investigation of the last day began, oldest first. */
  readonly starts: readonly number[];
}

export interface Turn {
  readonly at: number;
  readonly reason: 'waiting-turn' | 'daily-limit' | 'kept-for-unsettled';
}

/** It is closed, has recovered without coming back, or its first remedy has yet to fail. */
export function isSettled({ state, reopenings, attempts }: Incident | IncidentSummary): boolean {
  const mending = (state === 'acting' || state === 'verifying') && attempts.length === 1;
  return state === 'resolved' || (reopenings === 0 && (state === 'watching' || mending));
}

/**
 * When an investigation may start. A settled incident is taken only while half of the daily limit is left, so a
 * burst of crashes that a restart mended leaves room for the one that it did not.
 */
export function turnOf({ actor, dueAt, settled }: Waiting, { perDay, starts }: DailyLimit, now: number): Turn {
  const roomAt = (limit: number): number => (limit === 0 ? Infinity : (starts.at(-limit) ?? -Infinity) + DAY_MS);
  if (actor !== null) return { at: dueAt, reason: 'waiting-turn' };
  const at = Math.max(dueAt, roomAt(settled ? Math.floor(perDay / 2) : perDay));
  if (roomAt(perDay) > now) return { at, reason: 'daily-limit' };
  return { at, reason: at > Math.max(dueAt, now) ? 'kept-for-unsettled' : 'waiting-turn' };
}

/** Of those whose turn has come: what a person asked for, then the unsettled, then the oldest. */
export function pick(queue: readonly Waiting[], dailyLimit: DailyLimit, now: number): Waiting | undefined {
  const rank = ({ actor, settled }: Waiting): number => (actor !== null ? 0 : settled ? 2 : 1);
  return queue
    .filter((each) => turnOf(each, dailyLimit, now).at <= now)
    .sort((a, b) => rank(a) - rank(b) || a.dueAt - b.dueAt)[0];
}
