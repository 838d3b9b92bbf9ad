import { emptyStatistics } from '../../../dist/features/statistics/statistics.js';
import { countIncident } from '../../../dist/features/statistics/count-incident.js';

export const NOW = Date.parse('2026-03-10T12:30:00Z');
export const at = (seconds) => new Date(NOW - 600_000 + seconds * 1000).toISOString();

export const entry = (seconds, state, reason) => ({
  at: at(seconds),
  state,
  reason,
  why: reason,
  detail: null,
  actor: null,
});

export function attempt(seconds, action, outcome, more) {
  return { at: at(seconds), action, actuator: 'process', actor: 'remedyd', outcome, detail: null, ...more };
}

/** An incident as the API shows it, in the state of its last entry. */
export function incident(timeline, more) {
  const { state, reason } = timeline.at(-1);
  const names = { id: '1', title: 'api is not serving', target: 'api', class: 'crash', source: 'monitor' };
  const rest = { reopenings: 0, plan: null, attempts: [], evidence: [], investigation: null };
  return { ...names, ...rest, state, reason, why: reason, openedAt: timeline[0].at, timeline, ...more };
}

/** Statistics that have counted these, in order. */
export function statisticsOf(...incidents) {
  const statistics = emptyStatistics();
  for (const { id } of incidents) statistics.counted.set(id, []);
  for (const each of incidents) countIncident(statistics, each, each.target, NOW);
  return statistics;
}
