import { commandRoute, ok, type Route } from '../../api/route.js';
import type { InvestigationFeature } from './feature.js';

export const ROUTES: readonly Route<InvestigationFeature>[] = [
  commandRoute('/incidents/{id}/investigate', {
    summary: "Investigate an incident now. The result arrives in the incident's `investigation`.",
    response: 'Investigation',
    answer: async ({ service, params: [id = ''], actor }) => ({
      status: 202,
      body: await service.investigate(id, actor),
    }),
  }),
  commandRoute('/models/check', {
    summary: 'Check that each configured model can be reached, without spending tokens.',
    response: 'ModelCheckList',
    answer: async ({ service }) => ok({ models: await service.checkModels() }),
  }),
];
