import type { VNode } from 'preact';
import { momentOf } from '../../../web/parts/time.js';
import type { IncidentPoint, StatsView } from '../views.js';
import { Legend, share, slot, TimeAxis } from './axis.js';

export interface Series {
  readonly name: string;
  readonly look: string;
  readonly of: (point: IncidentPoint) => number | null;
}

interface Props {
  readonly title: string;
  readonly stats: StatsView;
  /** Each is drawn over the one before, so the largest comes first. */
  readonly series: readonly Series[];
  readonly format: (value: number) => string;
}

export function Bars({ title, stats, series, format }: Props): VNode {
  const points = stats.points
    .map((point, index) => ({ point, index }))
    .filter(({ point }) => series.some(({ of }) => of(point)));
  const top = Math.max(0, ...points.flatMap(({ point }) => series.map(({ of }) => of(point) ?? 0)));
  const describe = (point: IncidentPoint): string =>
    `${momentOf(point.at)}: ${series.map(({ name, of }) => `${name} ${format(of(point) ?? 0)}`).join(', ')}`;
  return (
    <section class="card padded stack" aria-label={title}>
      <div class="row spread">
        <h2>{title}</h2>
        <Legend keys={series.map(({ look, name }) => [look, name])} />
      </div>
      <div class="tight">
        <span class="muted small">{top > 0 ? format(top) : 'None in this range'}</span>
        <svg class="bars" aria-hidden="true">
          <line x2="100%" y1="50%" y2="50%" />
          {points.map(({ point, index }) => (
            <g key={point.at}>
              <title>{describe(point)}</title>
              {series.map(({ name, look, of }) => {
                const value = of(point) ?? 0;
                // However small, what happened must show.
                const height = value > 0 ? Math.max(value / top, 0.015) : 0;
                const box = { ...slot(index, stats.points.length), y: share(1 - height), height: share(height) };
                return <rect key={name} class={look} rx="1.5" {...box} />;
              })}
            </g>
          ))}
        </svg>
        <TimeAxis stats={stats} />
      </div>
      {points.length > 0 && (
        <details>
          <summary>The figures</summary>
          <ul class="small">
            {points.map(({ point }) => (
              <li key={point.at}>{describe(point)}</li>
            ))}
          </ul>
        </details>
      )}
    </section>
  );
}
