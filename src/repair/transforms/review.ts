import { HttpError, quoted } from '../../api/route.js';
import type { SerialQueue } from '../../sys/serial-queue.js';
import { Refused } from '../../text/errors.js';
import { isoTime } from '../../text/time.js';
import type { DeliveryResult } from '../delivery/types.js';
import { inWords } from './advice.js';
import type { ApprovalRequest } from './candidate.js';
import { basisOf, inBackground, type Context } from './context.js';
import { foldersOf } from './files.js';
import { isActive, isAsApproved, type Proposal } from './proposal.js';

const TRIES_UNATTENDED = 5;
const RETRY_MAX_MS = 3_600_000;

export function proposalNamed({ proposals }: Context, id: string): Proposal {
  const proposal = proposals.get(id);
  if (proposal) return proposal;
  throw new HttpError(404, 'unknown-proposal', `no transform proposal has the id ${quoted(id)}`);
}

export function requireSameRules(context: Context, { id, basis, target, dataset }: Proposal): void {
  if (basis === basisOf(context, target, dataset)) return;
  throw new Refused(
    'rules-changed',
    `the schema, policy or repository has changed since transform ${id} was checked; reject it and ask again`,
  );
}

export function wrongState({ id, state, refusal }: Proposal, reason: string): Refused {
  return new Refused(
    reason,
    state === 'failed' ? `transform ${id} failed its checks: ${refusal?.message ?? ''}` : `transform ${id} is ${state}`,
  );
}

/** A reviewer's decisions, and the delivery that follows an approval. Nothing in the daemon calls `approve`. */
export class Review {
  private readonly underWay = new Set<string>();

  constructor(
    private readonly context: Context,
    private readonly queue: SerialQueue,
  ) {}

  approve(id: string, named: ApprovalRequest, actor: string): Promise<Proposal> {
    return this.queue.take(async () => {
      const proposal = proposalNamed(this.context, id);
      const { state, fingerprint, patch } = proposal;
      if (state === 'checking' || state === 'failed' || state === 'rejected' || fingerprint === null)
        throw wrongState(proposal, 'not-approvable');
      if (!fingerprint.startsWith(named.candidate))
        throw new Refused('wrong-fingerprint', `that is not the candidate of transform ${id}`);
      if (patch ? !named.patch || !patch.fingerprint.startsWith(named.patch) : named.patch) {
        throw new Refused(
          'wrong-fingerprint',
          named.patch
            ? `that is not the patch of transform ${id}`
            : `transform ${id} has a patch; name its fingerprint too`,
        );
      }
      if (state !== 'ready') return proposal;
      requireSameRules(this.context, proposal);
      const approval = { actor, at: isoTime(Date.now()), candidate: fingerprint, patch: patch?.fingerprint ?? null };
      const delivery = patch && { tries: 0, branch: null, commit: null, pullRequest: null, refusal: null };
      const approved = await this.context.proposals.put({
        ...proposal,
        approval,
        delivery,
        state: patch ? 'delivering' : 'approved',
      });
      this.say(approved, `was approved by ${actor}`, { actor, candidate: approval.candidate, patch: approval.patch });
      this.resume(id);
      return approved;
    });
  }

  reject(id: string, why: string | null, actor: string): Promise<Proposal> {
    return this.queue.take(async () => {
      const proposal = proposalNamed(this.context, id);
      if (proposal.state === 'rejected') return proposal;
      if (['checking', 'failed', 'delivering'].includes(proposal.state)) throw wrongState(proposal, 'not-rejectable');
      const rejection = { actor, at: isoTime(Date.now()), why: why && this.context.host.redactor.clean(why, 1000) };
      const rejected = await this.context.proposals.put({ ...proposal, state: 'rejected', rejection, stopgap: null });
      this.say(rejected, `was rejected by ${actor}`, { actor });
      return rejected;
    });
  }

  deliver(id: string): Promise<Proposal> {
    return this.queue.take(async () => {
      let proposal = proposalNamed(this.context, id);
      if (!proposal.approval || proposal.state === 'rejected') throw wrongState(proposal, 'not-approved');
      if (!proposal.patch)
        throw new Refused('no-patch', `transform ${id} is advice: no repository was mapped when it was checked`);
      if (!isActive(proposal))
        throw new Refused(
          'conflict',
          `${proposal.patch.branch} has moved into conflict with transform ${id}; ask for a new one`,
        );
      if (proposal.state === 'approved')
        proposal = await this.context.proposals.put({ ...proposal, state: 'delivering' });
      this.resume(id);
      return proposal;
    });
  }

  /** `delivering` is on disk before anything is pushed, and a second try finds the branch and pull request of the first. */
  resume(id: string): void {
    const { proposals, host, closing } = this.context;
    const proposal = proposals.get(id);
    if (proposal?.state !== 'delivering' || this.underWay.has(id) || closing.aborted || !host.settings().repair.enabled)
      return;
    this.underWay.add(id);
    const ended = this.send(proposal).catch((error: unknown) => {
      if (error instanceof Refused)
        return { ok: false as const, reason: error.reason, message: error.message, retryAfterMs: null };
      throw error;
    });
    const recorded = ended.then((result) =>
      // Until the result is recorded it is still `delivering`, and a reload would send it again.
      this.queue.take(() => this.record(id, result).finally(() => this.underWay.delete(id))),
    );
    inBackground(this.context, `transform ${id} could not be delivered`, recorded);
  }

  private async send(proposal: Proposal): Promise<DeliveryResult> {
    const { host, deliveries } = this.context;
    const { repair, stateDir } = host.settings();
    const { id, target, route, incident, patch, approval } = proposal;
    const repo = repair.repos.get(target);
    if (!patch || !approval?.patch || !isAsApproved(proposal))
      throw new Refused('not-approved', 'the candidate or its patch is not what was approved');
    if (repo?.branch !== patch.branch)
      throw new Refused(
        'no-repository',
        `${target} is no longer mapped to a repository with the branch ${patch.branch}`,
      );
    const description = [
      `Request bodies of ${route} stopped fitting their schema (incident ${incident} of ${target}).`,
      proposal.operations.map(inWords).join('\n'),
      proposal.explanation,
      proposal.checks.map(({ name, detail }) => `${name}: ${detail}`).join('\n'),
      `Approved by ${approval.actor} at ${approval.at}.\nCandidate ${approval.candidate}\nPatch ${approval.patch}\nDataset ${proposal.dataset.id}`,
    ].join('\n\n');
    const workDir = foldersOf(stateDir).work;
    return deliveries.run('deliver', {
      repo,
      github: repair.github,
      workDir,
      patch,
      approvedFingerprint: approval.patch,
      id,
      title: `Accept the changed payload of ${route}`,
      description,
    });
  }

  private async record(
    id: string,
    result:
      | Extract<DeliveryResult, { ok: true }>
      | { ok: false; reason: string; message: string; retryAfterMs: number | null },
  ): Promise<void> {
    const { proposals, closing, host } = this.context;
    if (closing.aborted) return;
    // Read again, because a stopgap may have been switched meanwhile.
    const proposal = proposalNamed(this.context, id);
    const tries = (proposal.delivery?.tries ?? 0) + 1;
    if (result.ok) {
      const { branch, commit } = result;
      const pullRequest = result.pullRequest && { number: result.pullRequest.number, url: result.pullRequest.url };
      await proposals.put(
        { ...proposal, state: 'delivered', delivery: { tries, branch, commit, pullRequest, refusal: null } },
        { mustStore: false },
      );
      this.say(proposal, `was delivered as ${pullRequest?.url ?? `the branch ${branch}`}`, {});
      return;
    }
    const refusal = { reason: result.reason, message: host.redactor.clean(result.message, 500) };
    const waitMs = tries < TRIES_UNATTENDED ? result.retryAfterMs : null;
    const delivery = { tries, branch: null, commit: null, pullRequest: null, refusal };
    await proposals.put(
      { ...proposal, state: waitMs === null ? 'approved' : 'delivering', delivery },
      { mustStore: false },
    );
    this.say(proposal, `was not delivered: ${refusal.message}`, { reason: refusal.reason }, 'warn');
    if (waitMs !== null) setTimeout(() => this.resume(id), Math.min(waitMs, RETRY_MAX_MS)).unref();
  }

  private say({ id, target, incident }: Proposal, what: string, fields: object, level: 'info' | 'warn' = 'info'): void {
    this.context.host.log[level](
      { incident, target, proposal: id, ...fields },
      `${target} #${incident} transform ${id} ${what}`,
    );
  }
}
