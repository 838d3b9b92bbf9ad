import { Counter, Gauge, Registry, type Metric } from 'prom-client';
import type { TargetView } from '../../contracts/views.js';
import { CLASSES, INCIDENT_STATES } from '../../contracts/words.js';
import { REPAIR_BOUNDS_S, type Statistics } from './statistics.js';
import type { StatsView } from './views.js';

/** Every name in here is from the configuration or from a list of ours, and so is fit for a label. */
export interface Readings {
  readonly stats: Statistics;
  readonly lastDay: StatsView;
  readonly targets: readonly Pick<TargetView, 'name' | 'cpuPercent' | 'memoryBytes'>[];
  /** The state of each open incident. */
  readonly openStates: readonly string[];
  readonly up: ReadonlyMap<string, boolean>;
  readonly channels: readonly { readonly name: string; readonly failures: number; readonly failing: boolean }[];
  readonly undelivered: number;
  readonly checks: readonly { readonly bundle: string; readonly check: string; readonly failing: boolean }[];
}

/** The values of the labels, and then the sample. */
type Sample = readonly [labels: readonly string[], value: number];

/** A series that appears only with its first event hides that event from `increase()`. */
function samplesOf(counts: Readonly<Record<string, number>>, known: readonly string[] = []): Sample[] {
  const all = { ...Object.fromEntries(known.map((key) => [key, 0])), ...counts };
  return Object.entries(all).map(([key, value]) => [key.split(' '), value]);
}

/** The library's histogram takes only single observations, and ours are already counted. */
function repairHistogram({ counts, sumMs }: Statistics['repairs']): Metric {
  const name = 'remedyd_time_to_repair_seconds';
  let total = 0;
  const values = [
    ...counts.map((count, rank) => ({
      metricName: `${name}_bucket`,
      labels: { le: REPAIR_BOUNDS_S[rank] ?? '+Inf' },
      value: (total += count),
    })),
    { metricName: `${name}_sum`, labels: {}, value: sumMs / 1000 },
    { metricName: `${name}_count`, labels: {}, value: total },
  ];
  const metric = {
    name,
    help: 'From the opening of an incident to its first healthy verdict.',
    type: 'histogram',
    values,
  };
  return { ...metric, get: () => metric } as unknown as Metric;
}

export async function renderMetrics(readings: Readings): Promise<{ text: string; type: string }> {
  const { stats, lastDay, channels } = readings;
  const { counters } = stats;
  const registry = new Registry();
  const add = (suffix: string, help: string, labelNames: readonly string[], samples: readonly Sample[]): void => {
    const options = { name: `remedyd_${suffix}`, help, labelNames, registers: [registry] };
    const metric = suffix.endsWith('_total') ? new Counter(options) : new Gauge(options);
    for (const [labels, value] of samples) metric.labels(...labels).inc(value);
  };
  const perTarget = (read: (target: StatsView['targets'][number]) => number | null | undefined): Sample[] =>
    lastDay.targets.flatMap((target): Sample[] => {
      const value = read(target) ?? null;
      return value === null ? [] : [[[target.name], value]];
    });
  const seconds = (name: string, figure: 'upMs' | 'downMs'): number => (stats.accounts.get(name)?.[figure] ?? 0) / 1000;
  const refusals = (kind: 'holds' | 'commands', label: string): Sample[] =>
    samplesOf(counters[kind]).map(([reason, value]) => [[label, ...reason], value]);

  const open = INCIDENT_STATES.filter((state) => state !== 'resolved');
  add(
    'incidents',
    'Open incidents.',
    ['state'],
    open.map((state) => [[state], readings.openStates.filter((each) => each === state).length]),
  );
  add('incidents_opened_total', 'Incidents that were opened.', ['class'], samplesOf(counters.opened, CLASSES));
  add(
    'incidents_closed_total',
    'Incidents that were closed.',
    ['outcome'],
    samplesOf(counters.closed, ['resolved', 'escalated', 'blocked']),
  );
  add(
    'plans_total',
    'Plans that ended.',
    ['skill', 'result'],
    samplesOf(counters.plans, ['restart succeeded', 'restart failed']),
  );
  const { successRate } = lastDay.plans;
  if (successRate !== null)
    add('plan_success_ratio', 'The share of plans that succeeded in the last 24 hours.', [], [[[], successRate]]);
  registry.registerMetric(repairHistogram(stats.repairs));
  add(
    'actions_total',
    'Actions that were begun.',
    ['skill', 'by'],
    samplesOf(counters.actions, ['restart automatic', 'restart person']),
  );
  add(
    'refusals_total',
    'Remedies that were held back, and commands that were refused.',
    ['kind', 'reason'],
    [...refusals('holds', 'remedy'), ...refusals('commands', 'command')],
  );
  add(
    'delivery_failures_total',
    'Failed deliveries since the daemon started.',
    ['channel'],
    channels.map(({ name, failures }) => [[name], failures]),
  );
  add(
    'channel_failing',
    'Whether the last delivery failed.',
    ['channel'],
    channels.map(({ name, failing }) => [[name], Number(failing)]),
  );
  add('undelivered_pages', 'Messages in the outbox.', [], [[[], readings.undelivered]]);
  add(
    'target_up',
    'Whether the target serves. Absent while it is off on purpose.',
    ['target'],
    [...readings.up].map(([name, up]) => [[name], Number(up)]),
  );
  add(
    'target_up_seconds_total',
    'Time for which the target was seen up.',
    ['target'],
    perTarget(({ name }) => seconds(name, 'upMs')),
  );
  add(
    'target_down_seconds_total',
    'Time for which the target was seen down.',
    ['target'],
    perTarget(({ name }) => seconds(name, 'downMs')),
  );
  add(
    'target_availability_ratio',
    'The share of the observed time that it was up in the last 24 hours.',
    ['target'],
    perTarget(({ availability }) => availability),
  );
  const used = (figure: 'cpuPercent' | 'memoryBytes', per: number): Sample[] =>
    readings.targets.flatMap(({ name, [figure]: value }): Sample[] => (value === null ? [] : [[[name], value / per]]));
  add(
    'target_cpu_cores',
    "The CPU that a child's processes used since they were last read.",
    ['target'],
    used('cpuPercent', 100),
  );
  add('target_memory_bytes', "The memory that a child's processes use.", ['target'], used('memoryBytes', 1));
  add(
    'check_failing',
    'Whether the last run of a check failed.',
    ['bundle', 'check'],
    readings.checks.map(({ bundle, check, failing }) => [[bundle, check], Number(failing)]),
  );
  return { text: await registry.metrics(), type: registry.contentType };
}
