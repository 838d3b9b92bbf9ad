import { eachInTurns } from '../../sys/own-turn.js';
import { isoTime } from '../../text/time.js';
import { merge, RANGES, TIERS, type Figures } from './series.js';
import type { Statistics } from './statistics.js';
import type { AvailabilityFigures, IncidentFigures, StatsRange, StatsView, TargetStats } from './views.js';

const share = (part: number, rest: number): number | null => (part + rest > 0 ? part / (part + rest) : null);
const sum = (steps: readonly Figures[]): Figures => steps.reduce(merge, {});

function incidentFigures({
  opened = 0,
  escalated = 0,
  repaired = 0,
  repairMs = 0,
  longestRepairMs,
}: Figures): IncidentFigures {
  const meanRepairMs = repaired > 0 ? Math.round(repairMs / repaired) : null;
  return { opened, escalated, repaired, meanRepairMs, longestRepairMs: longestRepairMs ?? null };
}

function availabilityFigures({ upMs = 0, downMs = 0 }: Figures): AvailabilityFigures {
  return { availability: share(upMs, downMs), upMs, downMs };
}

/** The totals are over the accounts in `counted`, and those in `listed` are shown one by one. */
export async function viewStats(
  stats: Statistics,
  range: StatsRange,
  { counted, listed }: { counted: readonly string[]; listed: readonly string[] },
  nowMs: number,
): Promise<StatsView> {
  const { tier, steps } = RANGES[range];
  const { stepMs } = TIERS[tier];
  const first = Math.floor(nowMs / stepMs) - steps + 1;
  const times = Array.from({ length: steps }, (_, index) => isoTime((first + index) * stepMs));
  const from = isoTime(first * stepMs);
  const emptySteps = (): Figures[] => times.map(() => ({}));
  const addTo = (figures: readonly Figures[], name: string): void => {
    for (const bucket of stats.accounts.get(name)?.series[tier] ?? []) {
      const into = figures[bucket.step - first];
      if (into) merge(into, bucket);
    }
  };
  const target = (name: string): TargetStats => {
    const own = emptySteps();
    addTo(own, name);
    const total = sum(own);
    return {
      name,
      ...availabilityFigures(total),
      incidents: incidentFigures(total),
      points: times.map((at, index) => ({ at, ...availabilityFigures(own[index] ?? {}) })),
      actions: (stats.accounts.get(name)?.marks ?? [])
        .filter(({ at }) => at >= from)
        .sort((a, b) => Date.parse(a.at) - Date.parse(b.at)),
    };
  };

  const all = emptySteps();
  const targets: TargetStats[] = [];
  await eachInTurns(counted, (name) => addTo(all, name));
  await eachInTurns(listed, (name) => targets.push(target(name)));
  const total = sum(all);
  const { succeeded = 0, failed = 0, automatic = 0, byPeople = 0 } = total;
  return {
    range,
    from,
    to: isoTime(nowMs),
    stepMs,
    incidents: incidentFigures(total),
    plans: { succeeded, failed, successRate: share(succeeded, failed) },
    actions: { automatic, byPeople },
    points: times.map((at, index) => ({ at, ...incidentFigures(all[index] ?? {}) })),
    targets,
  };
}
