import { bodyOf, commandRoute, viewRoute, type Route } from '../../api/route.js';
import { withService, type LazyService } from '../routes.js';
import {
  approvalSchema,
  manualRepairSchema,
  POSTED_SAMPLES_MAX_BYTES,
  proposalRequestSchema,
  rejectionSchema,
  replayRequestSchema,
  samplesRequestSchema,
  stopgapRequestSchema,
} from './candidate.js';
import type { TransformsService } from './service.js';

type Transforms = LazyService<TransformsService>;
type Work<Result> = (api: TransformsService, id: string, actor: string, body: Uint8Array) => Promise<Result>;

const whileEnabled = (work: Work<object>): Route<Transforms>['answer'] =>
  withService((api, ...request) => api.whileEnabled(() => work(api, ...request)));

/** Answers with the proposal as `work` leaves it. */
const decision = (work: Work<unknown>): Route<Transforms>['answer'] =>
  whileEnabled((api, id, ...request) => work(api, id, ...request).then(() => api.proposal(id)));

export const ROUTES: readonly Route<Transforms>[] = [
  commandRoute('/targets/{name}/samples', {
    role: 'diagnoser',
    summary: 'Add request bodies of a route that has a schema. They are redacted before they are stored.',
    request: samplesRequestSchema,
    maxBytes: POSTED_SAMPLES_MAX_BYTES,
    response: 'SamplesReceipt',
    answer: whileEnabled((api, name, _, body) => api.addSamples(name, body)),
  }),
  viewRoute('/incidents/{id}/transforms', {
    summary: "An incident's dataset, transform proposals and manual repairs.",
    response: 'TransformsView',
    answer: withService((api, id) => api.view(id)),
  }),
  commandRoute('/incidents/{id}/transforms', {
    summary: 'Ask for a transform proposal, or submit a candidate.',
    request: proposalRequestSchema,
    response: 'ProposalReceipt',
    async answer({ service: feature, params: [id = ''], body, actor }) {
      const api = await feature.service();
      const receipt = await api.whileEnabled(() => api.propose(id, bodyOf(proposalRequestSchema, body), actor));
      return { status: receipt.duplicate ? 200 : 202, body: receipt };
    },
  }),
  viewRoute('/incidents/{id}/transforms/export', {
    summary: 'The same, with the redacted samples and the patches.',
    response: 'TransformsExport',
    answer: whileEnabled((api, id) => api.export(id)),
  }),
  commandRoute('/incidents/{id}/replay', {
    summary: "Replay an incident's samples, as they are or through operations.",
    request: replayRequestSchema,
    response: 'ReplayView',
    answer: whileEnabled((api, id, _, body) => api.replay(id, bodyOf(replayRequestSchema, body))),
  }),
  commandRoute('/incidents/{id}/manual-repairs', {
    summary: 'Record a repair that was made by hand.',
    request: manualRepairSchema,
    response: 'TransformsView',
    answer: whileEnabled((api, id, actor, body) => api.recordManualRepair(id, bodyOf(manualRepairSchema, body), actor)),
  }),
  viewRoute('/transforms', {
    summary: 'Transform proposals, newest first.',
    response: 'ProposalList',
    answer: withService((api) => api.list()),
  }),
  viewRoute('/transforms/{id}', {
    summary: 'One transform proposal.',
    response: 'ProposalView',
    answer: withService((api, id) => api.proposal(id)),
  }),
  commandRoute('/transforms/{id}/approve', {
    role: 'reviewer',
    summary: 'Approve a proposal by its fingerprints, which starts the delivery of its patch.',
    request: approvalSchema,
    response: 'ProposalView',
    answer: decision((api, id, actor, body) => api.review.approve(id, bodyOf(approvalSchema, body), actor)),
  }),
  commandRoute('/transforms/{id}/reject', {
    role: 'reviewer',
    summary: 'Reject a proposal, or withdraw one that was approved.',
    request: rejectionSchema,
    response: 'ProposalView',
    answer: decision((api, id, actor, body) => api.reject(id, bodyOf(rejectionSchema, body).why ?? null, actor)),
  }),
  commandRoute('/transforms/{id}/deliver', {
    role: 'reviewer',
    summary: 'Try again to deliver an approved patch. It is delivered only once.',
    response: 'ProposalView',
    answer: decision((api, id, actor) => api.review.deliver(id, actor)),
  }),
  commandRoute('/transforms/{id}/stopgap-on', {
    role: 'reviewer',
    summary: 'Have the proxy apply an approved transform for a while.',
    request: stopgapRequestSchema,
    response: 'ProposalView',
    answer: decision((api, id, actor, body) =>
      api.stopgaps.switchOn(id, bodyOf(stopgapRequestSchema, body).for ?? null, actor),
    ),
  }),
  commandRoute('/transforms/{id}/stopgap-off', {
    role: 'reviewer',
    summary: 'End a stopgap early.',
    response: 'ProposalView',
    answer: decision((api, id, actor) => api.stopgaps.switchOff(id, actor)),
  }),
];
