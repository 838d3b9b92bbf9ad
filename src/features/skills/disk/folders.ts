import { mkdirSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { codeOf } from '../../../text/errors.js';

/**
 * Makes `folder` the working directory, unless a symlink lies anywhere on the way to it. Files are then named without
 * any folder, so a link that is swapped in afterwards redirects nothing. This is why cleaning has a process to itself.
 */
export function enter(folder: string): void {
  process.chdir(folder);
  if (process.cwd() !== folder) throw new Error('it leads through a symlink');
}

/** Likewise, making what is missing of it. */
export function enterOrMake(folder: string): void {
  try {
    enter(folder);
  } catch (error) {
    if (codeOf(error) !== 'ENOENT') throw error;
    enterOrMake(dirname(folder));
    mkdirSync(basename(folder), { mode: 0o700 });
    enter(folder);
  }
}

export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder.endsWith('/') ? folder : `${folder}/`);
}
