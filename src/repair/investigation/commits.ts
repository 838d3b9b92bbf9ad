import { git } from '../git.js';
import type { EvidenceDraft } from './evidence.js';

const COMMITS_SHOWN = 8;
const FILES_SHOWN = 6;
const TIMEOUT_MS = 15_000;

/** Subjects and file names only: no diff, and no author. */
export async function readCommits(repo: string, signal: AbortSignal): Promise<EvidenceDraft> {
  const args = ['log', `--max-count=${COMMITS_SHOWN}`, '--name-only', '--no-renames', '--format=%x00%h %cI %s'];
  const log = await git(args, { cwd: repo, signal, timeoutMs: TIMEOUT_MS });
  const lines = log
    .split('\0')
    .slice(1)
    .map((commit) => {
      const [head = '', ...files] = commit.split('\n').filter(Boolean);
      const more = files.length > FILES_SHOWN ? [`${files.length - FILES_SHOWN} more`] : [];
      return files.length > 0 ? `${head} (${[...files.slice(0, FILES_SHOWN), ...more].join(', ')})` : head;
    });
  return { kind: 'commits', title: 'recent commits, newest first', lines };
}
