import { commandRoute, HttpError, ok, unknownIncident, type Answer, type Call, type Route } from '../../api/route.js';
import type { Investigation } from '../../contracts/investigation-views.js';
import type { Investigator } from '../../daemon/peers.js';

const REFUSALS = {
  'repair-off': 'investigations are switched off by repair.enabled',
  'queue-full': 'too many investigations are waiting; ask again when some have ended',
} as const;

export interface InvestigationControl extends Pick<Investigator, 'of' | 'checkModels'> {
  /** Puts the incident at the head of the queue, or joins the investigation that is under way. */
  investigate(incident: string, actor: string): Promise<Investigation | 'unknown-incident' | keyof typeof REFUSALS>;
}

async function investigate({ service, params: [id = ''], actor }: Call<InvestigationControl>): Promise<Answer> {
  const outcome = await service.investigate(id, actor);
  if (outcome === 'unknown-incident') unknownIncident(id);
  if (typeof outcome === 'string') throw new HttpError(409, outcome, REFUSALS[outcome]);
  return { status: 202, body: outcome };
}

export const ROUTES: readonly Route<InvestigationControl>[] = [
  commandRoute('/incidents/{id}/investigate', {
    summary: "Investigate an incident now. The result arrives in the incident's `investigation`.",
    response: 'Investigation',
    answer: investigate,
  }),
  commandRoute('/models/check', {
    summary: 'Check that each configured model can be reached, without spending tokens.',
    response: 'ModelCheckList',
    answer: async ({ service }) => ok({ models: await service.checkModels() }),
  }),
];
