import { execFileSync } from 'node:child_process';
import { chownSync, cpSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const NOBODY = 65534;

/** Where the tests run as root, a copy of the project that an unprivileged user can read, and how to run it as one. */
export function unprivileged(site) {
  if (process.getuid() !== 0) return {};
  const copy = site.path('project');
  for (const part of ['dist', 'package.json']) cpSync(`${ROOT}/${part}`, `${copy}/${part}`, { recursive: true });
  const { packages } = JSON.parse(readFileSync(`${ROOT}/package-lock.json`, 'utf8'));
  const needed = Object.keys(packages).filter((path) => path !== '' && !packages[path].dev && !packages[path].optional);
  execFileSync('cp', ['-RL', '--parents', ...needed, copy], { cwd: ROOT });
  execFileSync('chmod', ['-R', 'a+rX', site.dir]);
  chownSync(site.dir, NOBODY, NOBODY);
  return { argv: [process.execPath, `${copy}/dist/cli/main.js`], uid: NOBODY, gid: NOBODY };
}
