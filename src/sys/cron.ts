import type { Cron } from 'croner';

const QUARTER_HOUR_MS = 900_000;

/** When the schedule next comes due after `wallMs`; null for never. */
export function firstAfter(cron: Cron, wallMs: number): number | null {
  // In the hour that is repeated when summer time ends, the library may answer with a time that has passed.
  for (let fromMs = wallMs; ; fromMs += QUARTER_HOUR_MS) {
    const nextMs = cron.nextRun(new Date(fromMs))?.getTime() ?? null;
    if (nextMs === null || nextMs > wallMs) return nextMs;
  }
}
