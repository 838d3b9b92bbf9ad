import { mkdir, rename, rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { PRIVATE_FOLDER } from '../sys/private-files.js';
import { makeFolder, NAMES, numbersIn } from './files.js';

const KEPT_OCCASIONS = 3;

/** Moves files to `damaged/<n>/` for a person to look at, and answers with that folder. */
export async function setAside(dir: string, paths: readonly string[]): Promise<string> {
  const parent = join(dir, NAMES.damaged);
  makeFolder(parent);
  const earlier = numbersIn(parent, '');
  for (const occasion of earlier.slice(0, 1 - KEPT_OCCASIONS)) {
    await rm(join(parent, String(occasion)), { recursive: true, force: true });
  }

  const folder = join(parent, String((earlier.at(-1) ?? 0) + 1));
  await mkdir(folder, PRIVATE_FOLDER);
  for (const path of paths) await rename(path, join(folder, basename(path)));
  return folder;
}
