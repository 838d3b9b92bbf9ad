import { GitError } from '../git.js';
import { remoteRefusal, type PrivateClone } from './clone.js';
import { branchOf, trailerOf, commitTextOf } from './commit-text.js';
import { RepositoryRefusal } from './refusal.js';
import type { DeliveryRequest } from './types.js';

/** How far back the patch's base is looked for on the target branch, and its commit on a branch that others added to. */
const HISTORY_DEPTH = 1000;

/** Sees to it that the remote has the patch's branch, and answers with the patch's commit on it. */
export async function pushOnce(clone: PrivateClone, request: DeliveryRequest): Promise<string> {
  const { repo, patch } = request;
  if (!clone.checkout.remote)
    throw new RepositoryRefusal('no-remote', `${repo.path} has no remote ${repo.remote} to push to`);
  const earlier = await pushedBefore(clone, request);
  if (earlier !== null) return earlier;

  let tip = await clone.fetchTip();
  if (tip !== patch.baseCommit) {
    tip = await clone.fetchTip(HISTORY_DEPTH);
    // A push would otherwise bring back commits that were taken off the branch.
    if (!(await clone.git(['rev-list', tip])).split('\n').includes(patch.baseCommit))
      throw new RepositoryRefusal(
        'conflict',
        `${repo.branch} no longer holds ${patch.baseCommit}, on which the patch was made`,
      );
    await applyAt(clone, tip, request);
  }

  // The commit goes on the base that was proved, wherever the tip is by now.
  await applyAt(clone, patch.baseCommit, request);
  const commit = await clone.commit(patch.baseCommit, commitTextOf(request).commit);
  const refspec = `${commit}:refs/heads/${branchOf(request)}`;
  try {
    await clone.transfer(['push', '--quiet', '--no-follow-tags', 'origin', refspec]);
    return commit;
  } catch (error) {
    // Another try may have won the race, or only the answer was lost.
    const raced = await pushedBefore(clone, request);
    if (raced !== null) return raced;
    if (error instanceof GitError && error.message.includes('rejected]'))
      throw new RepositoryRefusal('push-rejected', error.message);
    throw remoteRefusal(error);
  }
}

async function pushedBefore(clone: PrivateClone, request: DeliveryRequest): Promise<string | null> {
  const branch = branchOf(request);
  const head = await clone.fetch('origin', `refs/heads/${branch}`, HISTORY_DEPTH);
  if (head === null) return null;
  const { baseCommit, fingerprint } = request.patch;
  const marked = await clone.git(['rev-list', '--parents', `--grep=^${trailerOf(fingerprint)}$`, head]);
  const commit = marked
    .split('\n')
    .find((line) => line.endsWith(` ${baseCommit}`))
    ?.split(' ')[0];
  if (commit !== undefined) {
    // Anyone can write the trailer, so the content decides.
    await applyAt(clone, baseCommit, request);
    if ((await clone.git(['write-tree'])) === (await clone.git(['rev-parse', `${commit}^{tree}`]))) return commit;
  }
  throw new RepositoryRefusal(
    'branch-taken',
    `the remote has a branch ${branch} that does not hold the approved patch`,
  );
}

async function applyAt(clone: PrivateClone, commit: string, { patch, repo }: DeliveryRequest): Promise<void> {
  await clone.git(['read-tree', commit]);
  try {
    await clone.git(['apply', '--cached', '--whitespace=nowarn', '--no-ignore-whitespace'], { input: patch.diff });
  } catch (error) {
    if (!(error instanceof GitError && error.kind === 'failed')) throw error;
    throw new RepositoryRefusal('conflict', `the patch no longer applies to ${repo.branch}: ${error.message}`);
  }
}
