import { bodyOf, ok, type Route } from '../../api/route.js';
import {
  approvalSchema,
  manualRepairSchema,
  POSTED_SAMPLES_MAX_BYTES,
  proposalRequestSchema,
  rejectionSchema,
  replayRequestSchema,
  samplesRequestSchema,
  stopgapRequestSchema,
  type ApprovalRequest,
  type ManualRepairRequest,
  type ProposalRequest,
  type ReplayRequest,
} from './candidate.js';
import type {
  ProposalList,
  ProposalReceipt,
  ProposalView,
  ReplayView,
  SamplesReceipt,
  TransformsExport,
  TransformsView,
} from './views.js';

/** Each method refuses with an HttpError. */
export interface TransformsApi {
  view(incident: string): Promise<TransformsView>;
  export(incident: string): Promise<TransformsExport>;
  /** The body is passed on unread: it is raw traffic, and may be large. */
  addSamples(target: string, body: Uint8Array): Promise<SamplesReceipt>;
  replay(incident: string, request: ReplayRequest): Promise<ReplayView>;
  recordManualRepair(incident: string, request: ManualRepairRequest, actor: string): Promise<TransformsView>;
  propose(incident: string, request: ProposalRequest, actor: string): Promise<ProposalReceipt>;
  list(): ProposalList;
  proposal(id: string): ProposalView;
  approve(id: string, request: ApprovalRequest, actor: string): Promise<ProposalView>;
  reject(id: string, why: string | null, actor: string): Promise<ProposalView>;
  deliver(id: string): Promise<ProposalView>;
  switchOn(id: string, duration: string | null, actor: string): Promise<ProposalView>;
  switchOff(id: string, actor: string): Promise<ProposalView>;
}

export interface TransformsControl {
  api(): Promise<TransformsApi>;
}

type Work = (api: TransformsApi, id: string, body: Uint8Array, actor: string) => object | Promise<object>;

function withApi(work: Work): Route<TransformsControl>['answer'] {
  return async ({ service, params: [id = ''], body, actor }) => ok(await work(await service.api(), id, body, actor));
}

export const ROUTES: readonly Route<TransformsControl>[] = [
  {
    method: 'POST',
    path: '/api/v1/targets/{name}/samples',
    role: 'diagnoser',
    summary: 'Add request bodies of a route that has a schema. They are redacted before they are stored.',
    request: samplesRequestSchema,
    maxBytes: POSTED_SAMPLES_MAX_BYTES,
    response: 'SamplesReceipt',
    answer: withApi((api, name, body) => api.addSamples(name, body)),
  },
  {
    method: 'GET',
    path: '/api/v1/incidents/{id}/transforms',
    role: 'viewer',
    summary: "An incident's dataset, transform proposals and manual repairs.",
    response: 'TransformsView',
    answer: withApi((api, id) => api.view(id)),
  },
  {
    method: 'POST',
    path: '/api/v1/incidents/{id}/transforms',
    role: 'operator',
    summary: 'Ask for a transform proposal, or submit a candidate.',
    request: proposalRequestSchema,
    response: 'ProposalReceipt',
    async answer({ service, params: [id = ''], body, actor }) {
      const receipt = await (await service.api()).propose(id, bodyOf(proposalRequestSchema, body), actor);
      return { status: receipt.duplicate ? 200 : 202, body: receipt };
    },
  },
  {
    method: 'GET',
    path: '/api/v1/incidents/{id}/transforms/export',
    role: 'viewer',
    summary: 'The same, with the redacted samples and the patches.',
    response: 'TransformsExport',
    answer: withApi((api, id) => api.export(id)),
  },
  {
    method: 'POST',
    path: '/api/v1/incidents/{id}/replay',
    role: 'operator',
    summary: "Replay an incident's samples, as they are or through operations.",
    request: replayRequestSchema,
    response: 'ReplayView',
    answer: withApi((api, id, body) => api.replay(id, bodyOf(replayRequestSchema, body))),
  },
  {
    method: 'POST',
    path: '/api/v1/incidents/{id}/manual-repairs',
    role: 'operator',
    summary: 'Record a repair that was made by hand.',
    request: manualRepairSchema,
    response: 'TransformsView',
    answer: withApi((api, id, body, actor) => api.recordManualRepair(id, bodyOf(manualRepairSchema, body), actor)),
  },
  {
    method: 'GET',
    path: '/api/v1/transforms',
    role: 'viewer',
    summary: 'Transform proposals, newest first.',
    response: 'ProposalList',
    answer: withApi((api) => api.list()),
  },
  {
    method: 'GET',
    path: '/api/v1/transforms/{id}',
    role: 'viewer',
    summary: 'One transform proposal.',
    response: 'ProposalView',
    answer: withApi((api, id) => api.proposal(id)),
  },
  {
    method: 'POST',
    path: '/api/v1/transforms/{id}/approve',
    role: 'reviewer',
    summary: 'Approve a proposal by its fingerprints, which starts the delivery of its patch.',
    request: approvalSchema,
    response: 'ProposalView',
    answer: withApi((api, id, body, actor) => api.approve(id, bodyOf(approvalSchema, body), actor)),
  },
  {
    method: 'POST',
    path: '/api/v1/transforms/{id}/reject',
    role: 'reviewer',
    summary: 'Reject a proposal, or withdraw one that was approved.',
    request: rejectionSchema,
    response: 'ProposalView',
    answer: withApi((api, id, body, actor) => api.reject(id, bodyOf(rejectionSchema, body).why ?? null, actor)),
  },
  {
    method: 'POST',
    path: '/api/v1/transforms/{id}/deliver',
    role: 'reviewer',
    summary: 'Try again to deliver an approved patch. It is delivered only once.',
    response: 'ProposalView',
    answer: withApi((api, id) => api.deliver(id)),
  },
  {
    method: 'POST',
    path: '/api/v1/transforms/{id}/stopgap-on',
    role: 'reviewer',
    summary: 'Have the proxy apply an approved transform for a while.',
    request: stopgapRequestSchema,
    response: 'ProposalView',
    answer: withApi((api, id, body, actor) => api.switchOn(id, bodyOf(stopgapRequestSchema, body).for ?? null, actor)),
  },
  {
    method: 'POST',
    path: '/api/v1/transforms/{id}/stopgap-off',
    role: 'reviewer',
    summary: 'End a stopgap early.',
    response: 'ProposalView',
    answer: withApi((api, id, _, actor) => api.switchOff(id, actor)),
  },
];
