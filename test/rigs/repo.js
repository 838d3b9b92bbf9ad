import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

const SETTINGS = ['user.name=test', 'user.email=test@localhost', 'commit.gpgSign=false', 'maintenance.auto=false'];

export function gitIn(cwd, ...args) {
  const settings = SETTINGS.flatMap((setting) => ['-c', setting]);
  return execFileSync('git', [...settings, ...args], { cwd, encoding: 'utf8', stdio: 'pipe' }).trim();
}

/** Writes `files`, of which null deletes one, and commits them. */
function commitIn(dir, files) {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    if (text === null) rmSync(join(dir, name));
    else writeFileSync(join(dir, name), text);
  }
  gitIn(dir, 'add', '--all');
  gitIn(dir, 'commit', '--quiet', '--message', 'Change the service');
  return gitIn(dir, 'rev-parse', 'HEAD');
}

/** A real checkout on `main` with one commit and, unless `remote` is false, a bare `origin`. Removed after the test. */
export function makeRepo(t, files, { remote = true, github = null } = {}) {
  const root = mkdtempSync(join(tmpdir(), 'remedyd-repo-'));
  t.teardown(() => rmSync(root, { recursive: true, force: true }));
  const [path, origin, elsewhere] = ['checkout', 'origin.git', 'elsewhere'].map((name) => join(root, name));
  gitIn(root, 'init', '--quiet', '--template=', '--initial-branch=main', path);
  const head = commitIn(path, files);
  if (remote) {
    gitIn(root, 'clone', '--quiet', '--template=', '--bare', '--no-hardlinks', path, origin);
    gitIn(path, 'remote', 'add', 'origin', origin);
  }
  return {
    root,
    path,
    origin,
    head,
    workDir: join(root, 'work'),
    repo: { path, branch: 'main', remote: 'origin', github },
    commit: (changes) => commitIn(path, changes),
    /** Moves a branch of the remote, as a colleague would. The checkout learns nothing of it. */
    advance(changes, branch = 'main') {
      rmSync(elsewhere, { recursive: true, force: true });
      gitIn(root, 'clone', '--quiet', '--template=', '--branch', branch, origin, elsewhere);
      const commit = commitIn(elsewhere, changes);
      gitIn(elsewhere, 'push', '--quiet');
      return commit;
    },
    branches: () => gitIn(origin, 'branch', '--format=%(refname:short)').split('\n'),
    /** Every name, mode, time of change and byte in the checkout, with its .git. */
    snapshot: () =>
      readdirSync(path, { recursive: true }).map((name) => {
        const found = statSync(join(path, name));
        const bytes = found.isFile() ? readFileSync(join(path, name)) : '';
        return `${name} ${found.mode} ${found.ctimeMs} ${createHash('sha256').update(bytes).digest('hex')}`;
      }),
  };
}
