import { HttpError } from '../../api/route.js';
import type { WorkerQueue } from '../../sys/worker/queue.js';
import { digest } from '../../text/digest.js';
import { messageOf, Refused } from '../../text/errors.js';
import { diffView } from '../review/diff-view.js';
import { adviceFor } from './advice.js';
import type { TransformsPort } from './port.js';
import type { ProposalStore } from './proposal-store.js';
import { actionsOf, liveStopgap, type Proposal } from './proposal.js';
import type { ProposalView } from './views.js';
import type { JOBS } from './worker-main.js';

export const REPAIR_OFF = 'transforms are switched off by repair.enabled';

export interface Context {
  readonly host: TransformsPort;
  readonly closing: AbortSignal;
  readonly proposals: ProposalStore;
  /** Two queues, so that nobody waits for an answer behind a slow remote. */
  readonly quick: WorkerQueue<typeof JOBS>;
  readonly slow: WorkerQueue<typeof JOBS>;
}

/** Changes whenever the same candidate could get another verdict, short of a change in the repository. */
export function basisOf({ host }: Context, target: string, { id, route }: Proposal['dataset']): string {
  const { transforms, repair } = host.settings();
  const own = transforms.targets.get(target);
  const schema = own?.routes.find((each) => each.route === route)?.schema;
  return digest([
    id,
    schema,
    transforms.maxOperations,
    own?.protectedFields,
    own?.handlers.get(route),
    repair.repos.get(target),
  ]);
}

export function requireSameRules(context: Context, { id, basis, target, dataset }: Proposal): void {
  if (basis === basisOf(context, target, dataset)) return;
  throw new Refused(
    'rules-changed',
    `the schema, policy or repository has changed since transform ${id} was checked; reject it and ask again`,
  );
}

export function hasProxy({ host }: Context, { target, route }: Proposal): boolean {
  const { targets, transforms } = host.settings();
  return Boolean(
    targets.get(target)?.proxy && transforms.targets.get(target)?.routes.some((each) => each.route === route),
  );
}

export function show(context: Context, proposal: Proposal): ProposalView {
  const { id, incident, target, route, state, proposer, requestedBy, createdAt, dataset } = proposal;
  const { fingerprint, operations, explanation, checks, refusal, replay, patch } = proposal;
  const { approval, rejection, delivery } = proposal;
  const stopgap = liveStopgap(proposal);
  const actions = context.host.settings().repair.enabled ? actionsOf(proposal, hasProxy(context, proposal)) : [];
  return {
    ...{ id, incident, target, route, state, proposer, requestedBy, createdAt, dataset },
    ...{ fingerprint, operations, explanation, checks, refusal, replay, approval, rejection, delivery, actions },
    patch: patch && {
      fingerprint: patch.fingerprint,
      branch: patch.branch,
      baseCommit: patch.baseCommit,
      handler: patch.handler,
      diff: diffView(patch.diff),
    },
    advice: checks.at(-1)?.result === 'skipped' ? adviceFor(route, operations) : null,
    stopgap: stopgap && { actor: stopgap.actor, until: stopgap.until },
  };
}

export function logProposal(
  { host }: Context,
  level: 'info' | 'warn',
  proposal: Proposal,
  what: string,
  fields: object,
): void {
  const { id, target, incident } = proposal;
  host.log[level]({ incident, target, proposal: id, ...fields }, `${target} #${incident} transform ${id} ${what}`);
}

export function inBackground({ host, closing }: Context, what: string, work: Promise<unknown>): void {
  work.catch((error: unknown) => {
    if (!closing.aborted) host.log.warn({}, `${what}: ${messageOf(error)}`);
  });
}

export function tooMany(reason: string, message: string, waitMs: number): HttpError {
  const seconds = Math.max(1, Math.ceil(waitMs / 1000));
  return new HttpError(429, reason, `${message}; try again in ${seconds}s`, { 'retry-after': String(seconds) });
}

const STATUS: Readonly<Record<string, number>> = {
  ...{ malformed: 400, invalid: 400, 'too-deep': 400, 'unknown-route': 400, 'too-large': 413 },
  ...{ 'not-stored': 503, 'work-failed': 503, 'timed-out': 503, interrupted: 503 },
};

export function asHttpError({ host }: Context, error: unknown): unknown {
  if (!(error instanceof Refused)) return error;
  if (error.reason === 'busy') return tooMany(error.reason, error.message, 10_000);
  return new HttpError(STATUS[error.reason] ?? 409, error.reason, host.redactor.clean(error.message, 500));
}
