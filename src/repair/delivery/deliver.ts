import { Redactor } from '../../text/redactor.js';
import { patchFingerprint } from '../review/fingerprint.js';
import { inPrivateClone } from './clone.js';
import { branchOf } from './commit-text.js';
import { PullRequests } from './github.js';
import { pushOnce } from './push.js';
import { RepositoryRefusal } from './refusal.js';
import type { DeliveryRequest, DeliveryResult } from './types.js';

/** Pushes the approved patch and opens its pull request. It keeps no record: the remote and GitHub say what is done. */
export async function deliver(request: DeliveryRequest, signal = request.signal): Promise<DeliveryResult> {
  try {
    return await attempt({ ...request, signal });
  } catch (error) {
    if (!(error instanceof RepositoryRefusal)) throw error;
    const redactor = new Redactor();
    redactor.add([request.github.token ?? '']);
    const { reason, message, retryAfterMs } = error;
    return { ok: false, reason, message: redactor.clean(message, 500), retryAfterMs };
  }
}

async function attempt(request: DeliveryRequest): Promise<DeliveryResult> {
  const { patch, repo, github } = request;
  const actual = patchFingerprint(patch.baseCommit, patch.diff);
  if (actual !== request.approvedFingerprint || actual !== patch.fingerprint)
    throw new RepositoryRefusal('not-approved', `the patch ${actual.slice(0, 12)} is not the one that was approved`);

  const branch = branchOf(request);
  const push = (): Promise<string> => inPrivateClone(request, (clone) => pushOnce(clone, request));
  if (repo.github === null) return { ok: true, branch, commit: await push(), pullRequest: null };
  if (!github.token)
    throw new RepositoryRefusal('no-token', `a pull request on ${repo.github} needs repair.github.token`);

  // Asked first, so that a branch that was deleted with its pull request is not pushed again.
  const pulls = new PullRequests(request, repo.github, github.token);
  const existing = await pulls.find();
  if (existing) return { ok: true, branch, ...existing };
  const commit = await push();
  return { ok: true, branch, commit, pullRequest: (await pulls.open()).pullRequest };
}
