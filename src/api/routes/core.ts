import { ALERTS_MAX_BYTES } from '../../contracts/alerts.js';
import type { IncidentQuery, Receipt } from '../../contracts/views.js';
import { UserError } from '../../text/errors.js';
import type { Taken } from '../control.js';
import {
  badMessage,
  HttpError,
  ok,
  unknownIncident,
  unknownTarget,
  wholeNumber,
  type Answer,
  type Call,
  type Route,
} from '../route.js';

const PAGE_SIZE = 50;
const PAGE_SIZE_MAX = 500;

function incidentQuery(query: URLSearchParams): IncidentQuery {
  return {
    limit: wholeNumber(query, 'limit', PAGE_SIZE, PAGE_SIZE_MAX),
    before: wholeNumber(query, 'before', Number.MAX_SAFE_INTEGER, Number.MAX_SAFE_INTEGER),
    target: query.get('target'),
    open: query.get('open') === 'true',
    ignored: query.get('ignored') === 'true',
  };
}

async function diagnose({ control, body, header }: Call): Promise<Answer> {
  const receipt = (taken: Taken): Receipt =>
    taken.ok ? { incident: taken.incident, duplicate: taken.duplicate, stored: taken.stored } : badMessage(taken);
  const outcome = await control.diagnose(body, header);
  if (!Array.isArray(outcome)) return { status: 202, body: receipt(outcome) };
  const bad = outcome.findIndex(({ ok }) => !ok);
  const refusal = outcome[bad];
  if (refusal?.ok === false)
    badMessage({ ...refusal, detail: `event ${bad + 1}: ${refusal.detail}; the valid ones were taken` });
  return { status: 202, body: { events: outcome.map(receipt) } };
}

/** Alertmanager sends again only after a 5xx, so that is the answer whenever the alerts may not have been kept. */
async function alerts({ control, body }: Call): Promise<Answer> {
  const outcome = await control.alerts(body);
  if (!outcome.ok) badMessage(outcome);
  if (!outcome.stored) throw new HttpError(503, 'not-stored', 'the alerts could not be stored; send them again');
  return { status: 202, body: { accepted: outcome.accepted, rejected: outcome.rejected } };
}

async function checkIn({ control, params: [name = ''], body }: Call): Promise<Answer> {
  const refusal = await control.checkIn(name, body);
  const target = control.target(name) ?? unknownTarget(control, name);
  if (refusal?.reason === 'unknown-target') throw new HttpError(404, 'unknown-job', `${name} has no job section`);
  return refusal ? badMessage(refusal) : ok(target);
}

async function announce({ control, body, actor }: Call): Promise<Answer> {
  const answer = await control.announce(body, actor);
  if (answer.ok) return ok(control.target(answer.target) ?? { name: answer.target });
  const status = { 'too-large': 413, stopped: 409, 'shutting-down': 409 }[answer.reason] ?? 400;
  throw new HttpError(status, answer.reason, answer.detail);
}

function explain({ control, params: [name = ''], query }: Call): Answer {
  const cause = query.get('class');
  if (!cause) throw new HttpError(400, 'invalid', 'class: is required');
  return ok(control.explain(name, cause) ?? unknownTarget(control, name));
}

async function reload({ control, actor }: Call): Promise<Answer> {
  try {
    return ok(await control.reload(actor));
  } catch (error) {
    throw error instanceof UserError ? new HttpError(400, 'bad-configuration', error.message) : error;
  }
}

async function shutdown({ control, query }: Call): Promise<Answer> {
  await control.shutdown(query.get('keep') === 'true');
  return ok({ pid: process.pid });
}

export const CORE_ROUTES: readonly Route[] = [
  {
    method: 'GET',
    path: '/healthz',
    role: null,
    summary: 'Whether the daemon is alive.',
    response: 'Liveness',
    answer: () => ok({ alive: true }),
  },
  {
    method: 'GET',
    path: '/readyz',
    role: null,
    summary: 'Whether it takes diagnoses from every source.',
    response: 'Readiness',
    answer: ({ control }) => {
      const readiness = control.readiness();
      return { status: readiness.ready ? 200 : 503, body: readiness };
    },
  },
  {
    method: 'POST',
    path: '/api/v1/diagnoses',
    role: 'diagnoser',
    summary: 'Send a diagnosis.',
    response: 'Receipt',
    answer: diagnose,
  },
  {
    method: 'POST',
    path: '/api/v1/intents',
    role: 'operator',
    summary: 'Announce that a target is deploying, stopped or running.',
    response: 'TargetView',
    answer: announce,
  },
  {
    method: 'POST',
    path: '/api/v1/intake/alertmanager',
    role: 'diagnoser',
    summary: 'Take a webhook from Alertmanager or Grafana.',
    maxBytes: ALERTS_MAX_BYTES,
    response: 'AlertReceipt',
    answer: alerts,
  },
  {
    method: 'POST',
    path: '/api/v1/jobs/{name}/checkin',
    role: 'diagnoser',
    summary: 'Say that a run of a job has ended.',
    response: 'TargetView',
    answer: checkIn,
  },
  {
    method: 'GET',
    path: '/api/v1/status',
    role: 'viewer',
    summary: 'The daemon and every target.',
    response: 'StatusView',
    answer: ({ control }) => ok(control.status()),
  },
  {
    method: 'GET',
    path: '/api/v1/targets',
    role: 'viewer',
    summary: 'Every target.',
    response: 'TargetList',
    answer: ({ control }) => ok({ targets: control.status().targets }),
  },
  {
    method: 'GET',
    path: '/api/v1/targets/{name}',
    role: 'viewer',
    summary: 'One target.',
    response: 'TargetView',
    answer: ({ control, params: [name = ''] }) => ok(control.target(name) ?? unknownTarget(control, name)),
  },
  {
    method: 'GET',
    path: '/api/v1/targets/{name}/explain',
    role: 'viewer',
    summary: 'What a diagnosis would lead to now.',
    response: 'Explanation',
    answer: explain,
  },
  {
    method: 'GET',
    path: '/api/v1/incidents',
    role: 'viewer',
    summary: 'Incidents, newest first.',
    response: 'IncidentList',
    answer: async ({ control, query }) => ok(await control.incidents(incidentQuery(query))),
  },
  {
    method: 'GET',
    path: '/api/v1/incidents/{id}',
    role: 'viewer',
    summary: 'One incident in full.',
    response: 'IncidentDetail',
    answer: async ({ control, params: [id = ''] }) => ok((await control.incident(id)) ?? unknownIncident(id)),
  },
  {
    method: 'POST',
    path: '/api/v1/reload',
    role: 'admin',
    summary: 'Read the configuration again.',
    response: 'ReloadView',
    answer: reload,
  },
  {
    method: 'POST',
    path: '/api/v1/shutdown',
    role: 'admin',
    summary: 'Stop the daemon.',
    response: 'ShutdownView',
    answer: shutdown,
  },
];
