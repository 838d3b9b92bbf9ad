import {
  REPORT_FORMATS,
  STATS_RANGES,
  type IncidentReport,
  type LessonList,
  type ReportFormat,
  type StatsRange,
  type StatsView,
} from '../../contracts/account-views.js';
import { choice, ok, unknownIncident, unknownTarget, type Answer, type Call, type Route } from '../route.js';

export interface AccountControl {
  report(incident: string): Promise<IncidentReport | undefined>;
  render(report: IncidentReport, format: Exclude<ReportFormat, 'json'>): Promise<string>;
  /** Undefined for a target that is neither declared nor on record. */
  stats(range: StatsRange, target: string | null): Promise<StatsView | undefined>;
  lessons(): Promise<LessonList>;
  metrics(): Promise<{ text: string; type: string }>;
}

async function report({ control: { account }, params: [id = ''], query }: Call): Promise<Answer> {
  const format = choice(query, 'format', REPORT_FORMATS, 'json');
  const found = (await account.report(id)) ?? unknownIncident(id);
  if (format === 'json') return ok(found);
  const type = `text/${format === 'text' ? 'plain' : format}; charset=utf-8`;
  return { status: 200, type, text: await account.render(found, format) };
}

async function stats({ control, query }: Call): Promise<Answer> {
  const target = query.get('target');
  const view = await control.account.stats(choice(query, 'range', STATS_RANGES, '24h'), target);
  return ok(view ?? unknownTarget(control, target ?? ''));
}

export const ACCOUNT_ROUTES: readonly Route[] = [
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
    answer: async ({ control }) => ok(await control.account.lessons()),
  },
  {
    method: 'GET',
    path: '/metrics',
    role: 'viewer',
    summary: 'Metrics for Prometheus.',
    response: 'text/plain',
    answer: async ({ control }) => ({ status: 200, ...(await control.account.metrics()) }),
  },
];
