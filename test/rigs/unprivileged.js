import { execFile } from 'node:child_process';
import { chownSync, existsSync, mkdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const run = promisify(execFile);
const NOBODY = 65534;

/** Where the tests run as root, a copy of the project that an unprivileged user can read, and how to run it as one. */
export async function unprivileged(site) {
  if (process.getuid() !== 0) return {};
  const copy = site.path('project');
  mkdirSync(copy);
  const { packages } = JSON.parse(readFileSync(`${ROOT}/package-lock.json`, 'utf8'));
  const needed = Object.keys(packages).filter(
    (path) => path !== '' && !packages[path].dev && existsSync(`${ROOT}/${path}`),
  );
  await run('cp', ['-RL', '--parents', 'dist', 'package.json', ...needed, copy], { cwd: ROOT });
  await run('chmod', ['-R', 'a+rX', site.dir]);
  chownSync(site.dir, NOBODY, NOBODY);
  return { argv: [process.execPath, `${copy}/dist/cli/main.js`], uid: NOBODY, gid: NOBODY };
}
