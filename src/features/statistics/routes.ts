import { choice, ok, unknownIncident, unknownTarget, type Answer, type Call, type Route } from '../../api/route.js';
import {
  REPORT_FORMATS,
  STATS_RANGES,
  type IncidentReport,
  type LessonList,
  type ReportFormat,
  type StatsRange,
  type StatsView,
} from './views.js';

export interface StatisticsControl {
  report(incident: string): Promise<IncidentReport | undefined>;
  render(report: IncidentReport, format: Exclude<ReportFormat, 'json'>): Promise<string>;
  /** Undefined for a target that is neither declared nor on record. */
  stats(range: StatsRange, target: string | null): Promise<StatsView | undefined>;
  lessons(): Promise<LessonList>;
  metrics(): Promise<{ text: string; type: string }>;
}

async function report({ service: statistics, params: [id = ''], query }: Call<StatisticsControl>): Promise<Answer> {
  const format = choice(query, 'format', REPORT_FORMATS, 'json');
  const found = (await statistics.report(id)) ?? unknownIncident(id);
  if (format === 'json') return ok(found);
  const type = `text/${format === 'text' ? 'plain' : format}; charset=utf-8`;
  return { status: 200, type, text: await statistics.render(found, format) };
}

async function stats({ control, service, query }: Call<StatisticsControl>): Promise<Answer> {
  const target = query.get('target');
  const view = await service.stats(choice(query, 'range', STATS_RANGES, '24h'), target);
  return ok(view ?? unknownTarget(control, target ?? ''));
}

export const ROUTES: readonly Route<StatisticsControl>[] = [
  {
    method: 'GET',
    path: '/api/v1/incidents/{id}/report',
    role: 'viewer',
    summary: 'What went wrong, what was done, and how it ended.',
    query: { format: 'json (the default), text or markdown.' },
    response: 'IncidentReport',
    answer: report,
  },
  {
    method: 'GET',
    path: '/api/v1/stats',
    role: 'viewer',
    summary: "Incidents, time to repair and each target's availability over time.",
    query: { range: '1h, 24h (the default), 7d, 30d or 90d.', target: 'Only this target.' },
    response: 'StatsView',
    answer: stats,
  },
  {
    method: 'GET',
    path: '/api/v1/lessons',
    role: 'viewer',
    summary: 'What the history suggests changing in the configuration.',
    response: 'LessonList',
    answer: async ({ service }) => ok(await service.lessons()),
  },
  {
    method: 'GET',
    path: '/metrics',
    role: 'viewer',
    summary: 'Metrics for Prometheus.',
    response: 'text/plain',
    answer: async ({ service }) => ({ status: 200, ...(await service.metrics()) }),
  },
];
