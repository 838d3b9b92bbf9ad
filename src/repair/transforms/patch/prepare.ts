import { posix } from 'node:path';
import { inPrivateClone, type PrivateClone } from '../../delivery/clone.js';
import { RepositoryRefusal } from '../../delivery/refusal.js';
import { git, GitError } from '../../git.js';
import { patchFingerprint } from '../../review/fingerprint.js';
import { patchedText } from './edit.js';
import { findHandler } from './find-handler.js';
import { ensurePortable } from './portability.js';
import { replayPatched } from './replay.js';
import type { Handler } from './site.js';
import { readSources, type Sources } from './sources.js';
import { fileOf, lineOf, nameOf } from './syntax.js';
import type { HandlerHint, HandlerPlace, PatchRequest, PatchResult } from './types.js';

/** Writes the operations into the route's handler at the target branch's tip, and replays the samples through them. */
export function preparePatch(request: PatchRequest): Promise<PatchResult> {
  return inPrivateClone(request, (clone) => prepare(clone, request)).catch((error: unknown) => {
    // Source that is nested deeply enough overflows the stack.
    throw error instanceof RangeError ? new RepositoryRefusal('source-unreadable', error.message) : error;
  });
}

async function prepare(clone: PrivateClone, request: PatchRequest): Promise<PatchResult> {
  const { route, operations } = request;
  const hint = request.hint ? { ...request.hint, file: posix.join(clone.checkout.prefix, request.hint.file) } : null;
  const commit = await fetchIncident(clone, request);
  const was = findHandler(await readSources(clone, commit, hint?.file), route, hint);

  const baseCommit = await clone.fetchTip();
  let now = was;
  if (baseCommit !== commit) {
    now = findMoved(await readSources(clone, baseCommit, hint?.file), request, hint);
    ensurePortable(was, now, operations);
  }

  const { path } = fileOf(now.site.node);
  const { text, name } = patchedText(now.site, operations);
  const outputs = replayPatched(path, text, name, request.samples);
  const diff = await diffOf(clone, baseCommit, path, text);
  const patch = { diff, baseCommit, fingerprint: patchFingerprint(baseCommit, diff) };
  return { patch, atIncident: place(was, commit), atTip: place(now, baseCommit), outputs };
}

function findMoved(sources: Sources, request: PatchRequest, hint: HandlerHint | null): Handler {
  try {
    return findHandler(sources, request.route, hint);
  } catch (error) {
    if (!(error instanceof RepositoryRefusal)) throw error;
    // The hint may name the place that the handler has moved from.
    if (hint && error.reason === 'handler-not-found') return findMoved(sources, request, null);
    throw new RepositoryRefusal('conflict', `${request.repo.branch} has moved since the incident: ${error.message}`);
  }
}

async function fetchIncident(clone: PrivateClone, { repo, commit, signal }: PatchRequest): Promise<string> {
  const wanted = commit ?? 'HEAD';
  const missing = new RepositoryRefusal('commit-not-found', `${repo.path} has no commit ${wanted}`);
  if (commit !== null && !/^[\da-f]{4,64}$/.test(commit)) throw missing;
  const known = await git(['rev-parse', '--verify', '--quiet', `${wanted}^{commit}`], { cwd: repo.path, signal }).catch(
    (error: unknown) => {
      if (error instanceof GitError && error.kind === 'failed') return null;
      throw error;
    },
  );
  let found = known === null ? null : await clone.fetch('checkout', known.trim());
  if (found === null && clone.checkout.remote && wanted.length >= 40) found = await clone.fetch('origin', wanted);
  if (found === null) throw missing;
  return found;
}

/** The options settle what the operator's own configuration could vary, so the same change has the same fingerprint. */
async function diffOf(clone: PrivateClone, base: string, path: string, text: string): Promise<string> {
  const [mode = ''] = (await clone.git(['ls-tree', base, '--', `:(literal)${path}`])).split(' ');
  const blob = await clone.git(['hash-object', '-w', '--no-filters', '--stdin'], { input: text });
  await clone.git(['read-tree', base]);
  await clone.git(['update-index', '--add', '--cacheinfo', mode, blob, path]);
  const options = ['--cached', '--patch', '--unified=3', '--text', '--full-index', '--no-renames'];
  return (await clone.bytes(['diff-index', ...options, base])).toString('utf8');
}

function place({ node }: Handler, commit: string): HandlerPlace {
  return { commit, file: fileOf(node).path, line: lineOf(node), name: nameOf(node) };
}
