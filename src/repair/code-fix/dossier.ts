import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { writePrivate } from '../../sys/private-files.js';
import { CODE_FIX_CHECKS, type CodeFix, type CodeFixCheckName } from './views.js';

const TITLES: Readonly<Record<CodeFixCheckName, string>> = {
  'suite-before': 'The suite passes before any change',
  'test-only': 'The first change only adds a test',
  'test-fails': 'That test fails without the fix',
  scope: 'The fix leaves tests and protected files alone, and is within its limits',
  'test-passes': 'The test passes, unaltered, on a clean checkout of the diff',
  'suite-after': 'The whole suite passes there',
};

/** The large part of a fix. */
export interface Dossier extends Pick<CodeFix, 'sandbox' | 'checks' | 'tests' | 'agentOutput' | 'diff'> {
  readonly patch: string | null;
}

export const BLANK: Dossier = {
  sandbox: null,
  checks: CODE_FIX_CHECKS.map((name) => ({ name, title: TITLES[name], outcome: 'pending', output: [] })),
  tests: [],
  agentOutput: [],
  diff: null,
  patch: null,
};

export const folderOf = (stateDir: string, id: string): string => join(stateDir, 'code-fixes', id);
export const releaseOf = (stateDir: string, id: string): string => join(folderOf(stateDir, id), 'release');

/** One that is lost reads as blank, and so has no patch to approve. */
export async function readDossier(stateDir: string, id: string): Promise<Dossier> {
  try {
    return { ...BLANK, ...(JSON.parse(await readFile(join(folderOf(stateDir, id), 'fix.json'), 'utf8')) as Dossier) };
  } catch {
    return BLANK;
  }
}

export function writeDossier(stateDir: string, id: string, dossier: Dossier): Promise<void> {
  return writePrivate(join(folderOf(stateDir, id), 'fix.json'), JSON.stringify(dossier), { sync: true });
}
