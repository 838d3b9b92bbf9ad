import type { Investigation, ModelCheck } from '../../contracts/investigation-views.js';
import { HttpError, ok, unknownIncident, type Answer, type Call, type Route } from '../route.js';

const REFUSALS = {
  'repair-off': 'investigations are switched off by repair.enabled',
  'queue-full': 'too many investigations are waiting; ask again when some have ended',
} as const;

export interface InvestigationControl {
  /** Null if the incident has had none, and none is coming. */
  of(incident: string): Promise<Investigation | null>;
  /** Puts the incident at the head of the queue, or joins the investigation that is under way. */
  investigate(incident: string, actor: string): Promise<Investigation | 'unknown-incident' | keyof typeof REFUSALS>;
  /** Asks each model's server whether it knows the model, which spends no tokens. */
  checkModels(): Promise<ModelCheck[]>;
}

async function investigate({ control, params: [id = ''], actor }: Call): Promise<Answer> {
  const outcome = await control.investigation.investigate(id, actor);
  if (outcome === 'unknown-incident') unknownIncident(id);
  if (typeof outcome === 'string') throw new HttpError(409, outcome, REFUSALS[outcome]);
  return { status: 202, body: outcome };
}

export const INVESTIGATION_ROUTES: readonly Route[] = [
  {
    method: 'POST',
    path: '/api/v1/incidents/{id}/investigate',
    role: 'operator',
    summary: "Investigate an incident now. The result arrives in the incident's `investigation`.",
    response: 'Investigation',
    answer: investigate,
  },
  {
    method: 'POST',
    path: '/api/v1/models/check',
    role: 'operator',
    summary: 'Check that each configured model can be reached, without spending tokens.',
    response: 'ModelCheckList',
    answer: async ({ control }) => ok({ models: await control.investigation.checkModels() }),
  },
];
