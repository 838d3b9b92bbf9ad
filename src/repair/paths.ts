import { realpathSync } from 'node:fs';
import { isAbsolute, relative } from 'node:path';
import { orElse } from '../text/errors.js';

/** The way from `folder` down to `path`: empty if they are the same, and null if it is not inside. */
export function below(folder: string, path: string): string | null {
  const way = relative(folder, path);
  return way === '..' || way.startsWith('../') || isAbsolute(way) ? null : way;
}

/** With its links followed, if it exists. */
export function real(path: string): string {
  return orElse(() => realpathSync(path), path);
}

/** Those of `paths` that lie inside `folder`, as seen from it. */
export function allBelow(folder: string, paths: readonly string[]): string[] {
  return paths.map((path) => below(folder, path) ?? below(real(folder), real(path)) ?? '').filter(Boolean);
}

export function isAmong(folders: readonly string[], path: string): boolean {
  return folders.some((folder) => path === folder || path.startsWith(`${folder}/`));
}
