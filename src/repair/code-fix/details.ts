import { join } from 'node:path';
import { readOrEmpty } from '../../payload/files.js';
import { writePrivate } from '../../sys/private-files.js';
import { jsonFields } from '../../text/json.js';
import type { Patch } from '../delivery/types.js';
import { patchFingerprint } from '../review/fingerprint.js';
import { refuse } from './guards.js';
import type { Fix } from './records.js';
import { CODE_FIX_CHECKS, type CodeFix } from './views.js';

/** What is too large for a fix's record in the store, and is kept in `fix.json` in its folder. */
export interface FixDetails extends Pick<CodeFix, 'sandbox' | 'checks' | 'tests' | 'agentOutput' | 'diff'> {
  readonly patch: string | null;
}

export const NO_DETAILS: FixDetails = {
  sandbox: null,
  checks: CODE_FIX_CHECKS.map(([name, title]) => ({ name, title, outcome: 'pending', output: [] })),
  tests: [],
  agentOutput: [],
  diff: null,
  patch: null,
};

export const folderOf = (stateDir: string, id: string): string => join(stateDir, 'code-fixes', id);
export const releaseOf = (stateDir: string, id: string): string => join(folderOf(stateDir, id), 'release');
const fileOf = (stateDir: string, id: string): string => join(folderOf(stateDir, id), 'fix.json');

/** A file that is lost or damaged reads as empty, and so has no patch to approve. */
export async function readDetails(stateDir: string, id: string): Promise<FixDetails> {
  return { ...NO_DETAILS, ...jsonFields(await readOrEmpty(fileOf(stateDir, id))) };
}

/** Refuses unless the stored diff is still the one that has the fix's fingerprint. */
export async function readPatch(stateDir: string, { id, state, baseCommit, fingerprint }: Fix): Promise<Patch> {
  if (baseCommit === null) refuse({ reason: 'no-patch', why: `code fix ${id} is ${state}, and has no patch` });
  const { patch: diff } = await readDetails(stateDir, id);
  if (diff !== null && patchFingerprint(baseCommit, diff) === fingerprint) return { diff, baseCommit, fingerprint };
  return refuse({ reason: 'patch-lost', why: `the stored patch of code fix ${id} is missing or was altered` });
}

export function writeDetails(stateDir: string, id: string, details: FixDetails): Promise<void> {
  return writePrivate(fileOf(stateDir, id), JSON.stringify(details), { sync: true });
}
