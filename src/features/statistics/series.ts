import type { StatsRange } from './views.js';

const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;

/** Every figure is added up at each of these resolutions, so that no question has to read the history. */
export const TIERS = {
  twoMinutes: { stepMs: 120_000, steps: 30 },
  hours: { stepMs: HOUR_MS, steps: 24 },
  sixHours: { stepMs: 6 * HOUR_MS, steps: 28 },
  days: { stepMs: DAY_MS, steps: 90 },
} as const;
export type Tier = keyof typeof TIERS;
const TIER_NAMES = Object.keys(TIERS) as Tier[];

export const RANGES: Readonly<Record<StatsRange, { readonly tier: Tier; readonly steps: number }>> = {
  '1h': { tier: 'twoMinutes', steps: 30 },
  '24h': { tier: 'hours', steps: 24 },
  '7d': { tier: 'sixHours', steps: 28 },
  '30d': { tier: 'days', steps: 30 },
  '90d': { tier: 'days', steps: 90 },
};

export const KEPT_MS = TIERS.days.steps * DAY_MS;

const FIGURES = [
  'opened',
  'escalated',
  'repaired',
  'repairMs',
  'longestRepairMs',
  'succeeded',
  'failed',
  'automatic',
  'byPeople',
  'upMs',
  'downMs',
] as const;
export type Figure = (typeof FIGURES)[number];
/** A figure that is left out is zero. */
export type Figures = Partial<Record<Figure, number>>;

/** `step` counts from the epoch. */
export type Bucket = Figures & { step: number };
export type Series = Record<Tier, Bucket[]>;

export function merge(into: Figures, more: Figures): Figures {
  for (const figure of FIGURES) {
    const amount = more[figure];
    if (amount === undefined) continue;
    const before = into[figure] ?? 0;
    into[figure] = figure === 'longestRepairMs' ? Math.max(before, amount) : before + amount;
  }
  return into;
}

/** Makes the bucket if need be, and then drops those that are too old, or that a clock which was wrong left ahead. */
function bucketAt(series: Series, tier: Tier, step: number, nowMs: number): Bucket {
  const found = series[tier].findLast((bucket) => bucket.step === step);
  if (found) return found;
  const { stepMs, steps } = TIERS[tier];
  const latest = Math.floor(nowMs / stepMs);
  const bucket = { step };
  series[tier] = [...series[tier], bucket].filter((each) => Math.abs(latest - each.step) < steps);
  return bucket;
}

export function addAt(series: Series, atMs: number, figures: Figures, nowMs: number): void {
  for (const tier of TIER_NAMES) merge(bucketAt(series, tier, Math.floor(atMs / TIERS[tier].stepMs), nowMs), figures);
}

/** Spreads the time from `fromMs` until now over the steps that it crosses. */
export function addSpan(series: Series, figure: 'upMs' | 'downMs', fromMs: number, nowMs: number): void {
  for (const tier of TIER_NAMES) {
    const { stepMs } = TIERS[tier];
    for (let step = Math.floor(fromMs / stepMs); step * stepMs < nowMs; step++) {
      const bucket = bucketAt(series, tier, step, nowMs);
      bucket[figure] = (bucket[figure] ?? 0) + Math.min(nowMs, (step + 1) * stepMs) - Math.max(fromMs, step * stepMs);
    }
  }
}
