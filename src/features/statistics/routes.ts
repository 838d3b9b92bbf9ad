import {
  choice,
  ok,
  unknownIncident,
  unknownTarget,
  viewRoute,
  type Answer,
  type Call,
  type Route,
} from '../../api/route.js';
import type { StatisticsFeature } from './feature.js';
import { REPORT_FORMATS, STATS_RANGES } from './views.js';

async function report({ control, params: [id = ''], query }: Call<StatisticsFeature>): Promise<Answer> {
  const format = choice(query, 'format', REPORT_FORMATS, 'json');
  const { reportOf } = await import('./report.js');
  const found = reportOf((await control.incident(id)) ?? unknownIncident(id));
  if (format === 'json') return ok(found);
  const type = `text/${format === 'text' ? 'plain' : format}; charset=utf-8`;
  return { status: 200, type, text: (await import('./report-text.js')).renderReport(found, format) };
}

async function stats({ control, service, query }: Call<StatisticsFeature>): Promise<Answer> {
  const target = query.get('target');
  const range = choice(query, 'range', STATS_RANGES, '24h');
  if (target === null) return ok(await service.view(range));
  return ok((await service.viewOf(target, range)) ?? unknownTarget(control, target));
}

export const ROUTES: readonly Route<StatisticsFeature>[] = [
  viewRoute('/incidents/{id}/report', {
    summary: 'What went wrong, what was done, and how it ended.',
    query: { format: 'json (the default), text or markdown.' },
    response: 'IncidentReport',
    answer: report,
  }),
  viewRoute('/stats', {
    summary: "Incidents, time to repair and each target's availability over time.",
    query: { range: '1h, 24h (the default), 7d, 30d or 90d.', target: 'Only this target.' },
    response: 'StatsView',
    answer: stats,
  }),
  viewRoute('/lessons', {
    summary: 'What the history suggests changing in the configuration.',
    response: 'LessonList',
    answer: async ({ service }) => ok({ lessons: await service.lessons() }),
  }),
  {
    method: 'GET',
    path: '/metrics',
    role: 'viewer',
    summary: 'Metrics for Prometheus.',
    response: 'text/plain',
    answer: async ({ service }) => ({ status: 200, ...(await service.metrics()) }),
  },
];
