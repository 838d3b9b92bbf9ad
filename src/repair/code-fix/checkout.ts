import { resolve } from 'node:path';
import { git } from '../git.js';
import { allBelow, isAmong } from '../paths.js';

/** The operator's checkout, which is only ever read. */
export interface Checkout {
  readonly root: string;
  readonly gitDir: string;
  readonly objectFormat: string;
  /** Where the mapped folder lies in it: empty, or ending in a slash. */
  readonly prefix: string;
  readonly head: string;
}

export const namesIn = (listed: string): string[] => listed.split('\0').filter(Boolean);

export async function readCheckout(path: string): Promise<Checkout> {
  const asked = ['--absolute-git-dir', '--show-object-format', '--show-prefix', '--show-cdup', 'HEAD'];
  const facts = await git(['rev-parse', ...asked], { cwd: path, timeoutMs: 10_000 });
  const [gitDir = '', objectFormat = '', prefix = '', up = '', head = ''] = facts.split('\n');
  return { root: resolve(path, up), gitDir, objectFormat, prefix, head };
}

/** A tracked file that differs from the commit. A release is made from the commit, and would silently lose that. */
export async function uncommitted({ root }: Checkout, excused: readonly string[]): Promise<string | undefined> {
  const listed = await git(['status', '--porcelain', '-z', '--no-renames', '--untracked-files=no'], { cwd: root });
  const ignored = allBelow(root, excused);
  return namesIn(listed)
    .map((line) => line.slice(3))
    .find((path) => !isAmong(ignored, path));
}
