import { isUtf8 } from 'node:buffer';
import { lstat, mkdir, rm } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { Refused } from '../../text/errors.js';
import { BareRepository } from '../bare-repository.js';
import { git, TRANSFER_TIMEOUT_MS, type GitOptions } from '../git.js';
import { isAmong } from '../paths.js';
import { namesIn, type Checkout } from './checkout.js';
import type { Edit } from './protected.js';

const FILE_MAX_BYTES = 1024 * 1024;
const FILES_MAX = 1000;
const ABSENT = '000000';
const ENV = {
  GIT_CONFIG_GLOBAL: '/dev/null',
  GIT_CONFIG_NOSYSTEM: '1',
  GIT_LITERAL_PATHSPECS: '1',
};

/**
 * The only repository that is trusted. It lies outside the sandbox, and takes the agent's work as plain files: the
 * .git that the agent is given is never read, so no hook or configuration that it writes there is ever run.
 */
export class TrustedRepository extends BareRepository {
  constructor(dir: string, signal: AbortSignal) {
    super(dir, { env: ENV, signal, timeoutMs: TRANSFER_TIMEOUT_MS });
  }

  /** Takes in the checkout's commit, and nothing of its history or configuration. */
  async open({ gitDir, objectFormat, head }: Checkout): Promise<void> {
    await mkdir(this.dir, { mode: 0o700 });
    await this.init(objectFormat, '--initial-branch=fix');
    // Git does not pass its configuration on to the side that it fetches from, which may be another user's.
    const sender = '--upload-pack=git -c safe.directory="*" upload-pack';
    await this.git(['fetch', '--quiet', '--no-tags', '--depth=1', sender, gitDir, head]);
    for (const entry of namesIn(await this.exact(['ls-tree', '-r', '-z', head]))) {
      const [, mode, blob = '', path = ''] = /^(\d+) \w+ (\w+)\t(.*)$/s.exec(entry) ?? [];
      if (mode === '160000') throw new Refused('repository-unsupported', `${path} is a submodule`);
      if (
        /(^|\/)\.gitattributes$/.test(path) &&
        /^[^#\n]*\sfilter=/m.test(await this.exact(['cat-file', 'blob', blob]))
      )
        throw new Refused('repository-unsupported', `${path} names a filter, such as Git LFS`);
    }
  }

  async apply(parent: string, diff: string): Promise<string> {
    await this.git(['read-tree', parent]);
    await this.git(['apply', '--cached', '--whitespace=nowarn'], { input: diff });
    return this.commit(parent, 'Apply the patch\n');
  }

  /** A clone of `commit` with objects of its own, less the files that are `withheld`. */
  async checkOut(commit: string, clone: string, withheld: readonly string[]): Promise<void> {
    await this.git(['update-ref', 'refs/heads/fix', commit]);
    await git(['clone', '--quiet', '--no-local', '--template=', this.dir, clone], { ...this.defaults, cwd: this.dir });
    const tracked =
      withheld.length > 0 ? namesIn(await this.exact(['ls-tree', '-r', '-z', '--name-only', commit])) : [];
    const secret = tracked.filter((path) => isAmong(withheld, path));
    // The objects hold them too, so such a clone goes without its .git.
    for (const path of secret.length > 0 ? [...secret, '.git'] : []) await rm(join(clone, path), { recursive: true });
  }

  /** The files in `clone` that differ from `parent`; with `others`, the new ones too. */
  async touched(parent: string, clone: string, skipped: readonly string[], others: boolean): Promise<string[]> {
    await this.git(['read-tree', parent]);
    const excluded = skipped.map((path) => `--exclude=/${path}`);
    const wanted = others ? ['--others', '--exclude-standard', ...excluded] : [];
    const listed = await this.exact(['ls-files', '-z', '--modified', ...wanted], inWorkTree(clone));
    return [...new Set(namesIn(listed))].filter((path) => !isAmong(skipped, path));
  }

  /** Commits what was done in `clone`. Anything but a plain file is refused before it is read. */
  async capture(parent: string, clone: string, skipped: readonly string[], message: string): Promise<string> {
    const paths = await this.touched(parent, clone, skipped, true);
    if (paths.length > FILES_MAX) throw new Refused('too-large', `it touches ${paths.length} files`);
    for (const path of paths) {
      if (/[\p{C}\uFFFD"\\]/u.test(path)) throw new Refused('not-plain-text', `the name ${path} is not plain text`);
      const found = await lstat(join(clone, path)).catch(() => null);
      if (found?.isSymbolicLink()) throw new Refused('symlink', `${path} is a symbolic link`);
      if (found && !found.isFile()) throw new Refused('not-plain-text', `${path} is not a plain file`);
      if (found && found.size > FILE_MAX_BYTES) throw new Refused('too-large', `${path} is larger than 1 MiB`);
    }
    const input = paths.map((path) => `${path}\0`).join('');
    await this.git(['update-index', '--add', '--remove', '-z', '--stdin'], { ...inWorkTree(clone), input });
    return this.commit(parent, `${message}\n`);
  }

  /** Their paths start at `prefix`, the mapped folder. Anything but a change to plain text is refused. */
  async edits(from: string, to: string, prefix: string): Promise<Edit[]> {
    const listed = await this.exact(['diff-tree', '-r', '-z', '--no-renames', from, to]);
    const edits: Edit[] = [];
    for (const match of listed.matchAll(/:(\d+) (\d+) (\w+) (\w+) \w\0([^\0]*)\0/g)) {
      const [, oldMode = '', newMode = '', oldBlob = '', newBlob = '', path = ''] = match;
      if (oldMode === '120000') throw new Refused('symlink', `${path} was a symbolic link`);
      if (newMode !== ABSENT && newMode !== (oldMode === ABSENT ? '100644' : oldMode))
        throw new Refused('mode-changed', `it sets the mode of ${path} to ${newMode.slice(3)}`);
      const read = async (mode: string, blob: string): Promise<string | null> => {
        if (mode === ABSENT) return null;
        const bytes = await this.bytes(['cat-file', 'blob', blob]);
        if (!isUtf8(bytes) || bytes.includes(0)) throw new Refused('not-plain-text', `${path} is not UTF-8 text`);
        return bytes.toString('utf8');
      };
      const before = await read(oldMode, oldBlob);
      await read(newMode, newBlob);
      const lines = (await this.diff(from, to, path)).split('\n');
      const body = lines.slice(lines.findIndex((line) => line.startsWith('@@')));
      const signed = (sign: string): string[] => body.flatMap((line) => (line.startsWith(sign) ? [line.slice(1)] : []));
      edits.push({ path: relative(`/${prefix}`, `/${path}`), before, added: signed('+'), removed: signed('-') });
    }
    return edits;
  }

  diff(from: string, to: string, path?: string): Promise<string> {
    const options = ['-p', '--text', '--no-renames', '--full-index'];
    return this.exact(['diff-tree', ...options, from, to, '--', ...(path ? [path] : [])]);
  }

  /** For diffs and names, in which white space counts. */
  private async exact(args: readonly string[], options?: Partial<GitOptions>): Promise<string> {
    return (await this.bytes(args, options)).toString('utf8');
  }
}

const inWorkTree = (clone: string): Partial<GitOptions> => ({ cwd: clone, env: { GIT_WORK_TREE: clone } });
