import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';
import { codeOf } from '../text/errors.js';
import type { KeyPath, Problem, Quote } from './problems.js';

/** Where a command is looked for when it has no PATH. */
const FALLBACK_PATH = '/usr/bin:/bin';
const MISSING = 'does not exist';

const NEEDS = {
  file: { mode: constants.R_OK, denied: 'cannot be read' },
  folder: { mode: constants.X_OK, denied: 'cannot be entered' },
  program: { mode: constants.X_OK, denied: 'is not executable' },
};

/** Why `path` cannot serve, as the end of a sentence about it. */
export function faultOfPath(path: string, kind: keyof typeof NEEDS): string | undefined {
  try {
    const isFolder = statSync(path).isDirectory();
    if (isFolder !== (kind === 'folder')) return isFolder ? 'is a folder' : 'is not a folder';
    accessSync(path, NEEDS[kind].mode);
    return undefined;
  } catch (error) {
    return codeOf(error) === 'EACCES' ? NEEDS[kind].denied : MISSING;
  }
}

export function checkFile(path: KeyPath, file: string | undefined, quote: Quote): Problem[] {
  const fault = file && faultOfPath(file, 'file');
  return fault ? [{ path, message: `expected a file, but ${quote(path, file)} ${fault}` }] : [];
}

/** Why `executable` cannot be started from `cwd`, as a sentence. */
export function faultOfExecutable(executable: string, cwd: string, searchPath = FALLBACK_PATH): string | undefined {
  const direct = executable.includes('/');
  const folders = direct ? ['.'] : searchPath.split(delimiter);
  let fault = direct ? `${MISSING}${executable.startsWith('/') ? '' : ` in ${cwd}`}` : 'was not found on PATH';
  for (const folder of folders) {
    const here = faultOfPath(resolve(cwd, folder, executable), 'program');
    if (here === undefined) return undefined;
    if (here !== MISSING) fault = here;
  }
  // A whole command line given as one word may hold a secret among its arguments.
  if (/[\s=]/.test(executable)) {
    return `"${executable.replace(/([\s=]).*/s, '$1…')}" ${fault}; give the executable and each argument separately`;
  }
  const isLocal = !direct && faultOfPath(resolve(cwd, executable), 'file') === undefined;
  return `"${executable}" ${fault}${isLocal ? `; did you mean "./${executable}"?` : ''}`;
}
