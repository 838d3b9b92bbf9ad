import { mkdir, mkdtemp, readdir, rm, stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { codeOf, messageOf } from '../../text/errors.js';
import { BareRepository } from '../bare-repository.js';
import { git, GitError, TRANSFER_TIMEOUT_MS } from '../git.js';
import { RepositoryRefusal } from './refusal.js';
import type { RepositoryAccess } from './types.js';

export const RETRY_MS = 30_000;
/** A clone this old was left by a process that was killed. */
const ABANDONED_MS = 3_600_000;
const FOLDER_PREFIX = 'patch-clone-';
const DENIED =
  /authentication failed|could not read (username|password)|permission (to .* )?denied|host key verification|repository.* not found|error: 40[134]/i;

interface Checkout {
  readonly gitDir: string;
  /** Where `repo.path` lies in the repository: empty, or ending in a slash. */
  readonly prefix: string;
  readonly objectFormat: string;
  readonly remote: { readonly url: string; readonly pushUrl: string } | null;
}

/** Runs `work` in an empty bare repository of its own. The user's checkout is only ever fetched from. */
export async function inPrivateClone<T>(
  setup: RepositoryAccess,
  work: (clone: PrivateClone) => Promise<T>,
): Promise<T> {
  const checkout = await inspect(setup);
  let dir: string | undefined;
  try {
    await mkdir(setup.workDir, { recursive: true, mode: 0o700 });
    await sweep(setup.workDir);
    dir = await mkdtemp(resolve(setup.workDir, FOLDER_PREFIX));
    const clone = new PrivateClone(dir, checkout, setup);
    await clone.init(checkout.objectFormat);
    return await work(clone);
  } catch (error) {
    if (error instanceof GitError || codeOf(error) !== undefined)
      throw new RepositoryRefusal('git-failed', messageOf(error), RETRY_MS);
    throw error;
  } finally {
    if (dir !== undefined) await rm(dir, { recursive: true, force: true, maxRetries: 3 });
  }
}

export class PrivateClone extends BareRepository {
  constructor(
    dir: string,
    readonly checkout: Checkout,
    private readonly setup: RepositoryAccess,
  ) {
    super(dir, { signal: setup.signal });
  }

  /** The commit that `wanted` names at the remote or in the checkout, or null if it is not there. */
  async fetch(from: 'origin' | 'checkout', wanted: string, depth = 1): Promise<string | null> {
    try {
      await this.transfer(['fetch', '--quiet', '--no-tags', `--depth=${depth}`, from, wanted]);
    } catch (error) {
      if (error instanceof GitError && /couldn't find remote ref|not our ref/.test(error.message)) return null;
      throw from === 'origin' ? remoteRefusal(error) : error;
    }
    return this.git(['rev-parse', '--verify', 'FETCH_HEAD^{commit}']);
  }

  /** The tip of the target branch: the remote's, where there is one. */
  async fetchTip(depth = 1): Promise<string> {
    const { branch, remote } = this.setup.repo;
    const tip = await this.fetch(this.checkout.remote ? 'origin' : 'checkout', `refs/heads/${branch}`, depth);
    if (tip !== null) return tip;
    const place = this.checkout.remote ? `the remote ${remote}` : 'the checkout';
    throw new RepositoryRefusal('branch-not-found', `${place} has no branch ${branch}`);
  }

  /** Addresses and the token travel in the environment, so they are neither on disk nor in the process list. */
  transfer(args: readonly string[]): Promise<string> {
    const { gitDir, remote } = this.checkout;
    const config: Record<string, string> = { 'remote.checkout.url': gitDir, 'protocol.version': '2' };
    if (remote) Object.assign(config, { 'remote.origin.url': remote.url, 'remote.origin.pushurl': remote.pushUrl });
    const secrets: string[] = [];
    const { github, repo } = this.setup;
    if (github?.token && repo.github !== null) {
      const basic = Buffer.from(`x-access-token:${github.token}`).toString('base64');
      const site = new URL(github.url).origin.replace('//api.', '//');
      // Git sends the header to that site alone. An address with a login of its own keeps it.
      if (!/^https?:\/\/[^/]*@/.test(remote?.pushUrl ?? ''))
        config[`http.${site}/.extraHeader`] = `Authorization: Basic ${basic}`;
      secrets.push(github.token, basic);
    }
    return this.git(args, { config, secrets, timeoutMs: TRANSFER_TIMEOUT_MS });
  }
}

export function remoteRefusal(error: unknown): RepositoryRefusal {
  const message = messageOf(error);
  return DENIED.test(message)
    ? new RepositoryRefusal('remote-denied', message)
    : new RepositoryRefusal('remote-unreachable', message, RETRY_MS);
}

async function inspect({ repo, signal }: RepositoryAccess): Promise<Checkout> {
  const ask = (...args: string[]): Promise<string> => git(args, { cwd: repo.path, signal });
  try {
    const facts = await ask('rev-parse', '--absolute-git-dir', '--show-object-format', '--show-prefix', '--show-cdup');
    const [gitDir = '', objectFormat = '', prefix = '', up = ''] = facts.split('\n');
    const remotes = (await ask('remote', '--verbose'))
      .split('\n')
      .filter((line) => line.startsWith(`${repo.remote}\t`));
    const [url, pushUrl] = ['fetch', 'push'].map((use) => {
      const address = remotes.map((line) => RegExp(`\t(.*) \\(${use}\\)`).exec(line)?.[1]).find(Boolean);
      return address === undefined || /^[^/]*:/.test(address) ? address : resolve(repo.path, up, address);
    });
    return { gitDir, objectFormat, prefix, remote: url === undefined ? null : { url, pushUrl: pushUrl ?? url } };
  } catch (error) {
    if (error instanceof GitError && (error.kind === 'aborted' || error.kind === 'timed-out'))
      throw new RepositoryRefusal('git-failed', error.message, RETRY_MS);
    throw new RepositoryRefusal('repository-unreadable', `${repo.path}: ${messageOf(error)}`);
  }
}

async function sweep(workDir: string): Promise<void> {
  for (const name of await readdir(workDir)) {
    if (!name.startsWith(FOLDER_PREFIX)) continue;
    const found = await stat(join(workDir, name)).catch(() => null);
    if (found && Date.now() - found.mtimeMs > ABANDONED_MS)
      await rm(join(workDir, name), { recursive: true, force: true });
  }
}
