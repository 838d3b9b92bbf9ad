import { gitBytes, type GitOptions } from './git.js';

const AUTHOR = {
  GIT_AUTHOR_NAME: 'remedyd',
  GIT_AUTHOR_EMAIL: 'remedyd@localhost',
  GIT_COMMITTER_NAME: 'remedyd',
  GIT_COMMITTER_EMAIL: 'remedyd@localhost',
};

/** A bare repository that remedyd makes for itself, in a folder that exists. */
export class BareRepository {
  constructor(
    protected readonly dir: string,
    protected readonly defaults: Partial<GitOptions>,
  ) {}

  async init(objectFormat: string, ...options: string[]): Promise<void> {
    await this.git(['init', '--quiet', '--bare', '--template=', `--object-format=${objectFormat}`, ...options]);
  }

  /** Commits what is in the index, and moves no branch. */
  async commit(parent: string, message: string): Promise<string> {
    return this.git(['commit-tree', await this.git(['write-tree']), '-p', parent], { input: message, env: AUTHOR });
  }

  /** The output, less the white space around it. */
  async git(args: readonly string[], options?: Partial<GitOptions>): Promise<string> {
    return (await this.bytes(args, options)).toString('utf8').trim();
  }

  bytes(args: readonly string[], options: Partial<GitOptions> = {}): Promise<Buffer> {
    const env = { ...this.defaults.env, GIT_DIR: this.dir, ...options.env };
    return gitBytes(args, { cwd: this.dir, ...this.defaults, ...options, env, own: true });
  }
}
