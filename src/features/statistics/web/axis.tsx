import type { VNode } from 'preact';
import { dayOf, hourOf } from '../../../web/parts/time.js';
import type { StatsView } from '../views.js';

const DAY_MS = 86_400_000;
const GAP_SHARE = 0.18;

/** Charts are laid out in percentages, so they stretch with the page and their text does not. */
export const share = (part: number): string => `${(100 * part).toFixed(3)}%`;

/** Where the bar of one step goes. */
export function slot(index: number, steps: number): { x: string; width: string } {
  return { x: share((index + GAP_SHARE / 2) / steps), width: share((1 - GAP_SHARE) / steps) };
}

/** How far along the chart a time is, from 0 to 1. */
export function along({ points, from, stepMs }: StatsView, time: string): number {
  return (Date.parse(time) - Date.parse(points[0]?.at ?? from)) / (points.length * stepMs);
}

export function TimeAxis({ stats: { points, stepMs } }: { stats: StatsView }): VNode {
  const label = points.length * stepMs > 2 * DAY_MS ? dayOf : hourOf;
  const marks = [points[0], points[Math.floor(points.length / 2)]];
  return (
    <div class="row spread muted small" aria-hidden="true">
      {marks.map((point, index) => (
        <span key={index}>{point && label(point.at)}</span>
      ))}
      <span>now</span>
    </div>
  );
}

export function Legend({ keys }: { keys: readonly (readonly [look: string, name: string])[] }): VNode {
  return (
    <span class="row legend muted small">
      {keys.map(([look, name]) => (
        <span key={name}>
          <span class={`dot ${look}`} />
          {name}
        </span>
      ))}
    </span>
  );
}
