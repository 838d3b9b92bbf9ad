import { mkdir, readdir, realpath, rename, rm, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { Target } from '../../contracts/settings.js';
import { stage, syncFolder, writePrivate } from '../../sys/private-files.js';
import { messageOf } from '../../text/errors.js';
import { MISSING, readFileState, TOO_LARGE, type FileState } from './generation.js';

const KEEP_REPLACED_FILES = 20;

interface Change {
  readonly wanted: FileState;
  readonly live: FileState;
}

/**
 * Puts files in place: those that are missing, or all that differ. Everything is written before anything is renamed,
 * so a full disk changes nothing. A rename replaces a symlink itself, and never what it points to.
 */
export async function install(
  stateDir: string,
  target: Target,
  files: readonly FileState[],
  which: 'missing' | 'different',
): Promise<void> {
  const all = await Promise.all(files.map(async (wanted) => ({ wanted, live: await readFileState(wanted.path) })));
  const changes = all.filter(
    ({ wanted, live }) => wanted.digest !== live.digest && (which === 'different' || live.problem === MISSING),
  );
  const staged = new Map<string, string | null>();
  try {
    for (const change of changes) staged.set(change.wanted.path, await prepare(target, change));
    await keepReplaced(join(stateDir, 'replaced', target.name), changes);
    for (const [path, temporary] of staged) {
      await (temporary === null ? rm(path, { force: true }) : rename(temporary, path));
      await syncFolder(dirname(path));
    }
  } catch (error) {
    for (const temporary of staged.values()) if (temporary !== null) await rm(temporary, { force: true });
    throw new Error(`cannot install the files of ${target.name}: ${messageOf(error)}`, { cause: error });
  }
}

/** Gives the staged file, or null for one that the generation ran without. */
async function prepare(target: Target, { wanted, live }: Change): Promise<string | null> {
  const { path, content } = wanted;
  if (live.content === null && live.problem !== MISSING && live.problem !== TOO_LARGE)
    throw new Error(`${path} ${live.problem ?? ''}`);
  await mkdir(dirname(path), { recursive: true });
  const real = join(await realpath(dirname(path)), basename(path));
  for (const { from } of target.files)
    if ((await realpath(from).catch(() => null)) === real) throw new Error(`${path} is the declared file ${from}`);
  if (content === null) return null;
  const current = await stat(path).catch(() => undefined);
  return stage(path, content, { mode: current ? current.mode & 0o7777 : wanted.mode, owner: current, sync: true });
}

/** Kept as they were, so that a person can get an edit back. */
async function keepReplaced(folder: string, changes: readonly Change[]): Promise<void> {
  const replaced = changes.flatMap(({ live: { path, content } }) => (content ? { path, content } : []));
  if (replaced.length === 0) return;
  const older = (await readdir(folder).catch(() => [])).sort().reverse();
  const stamp = new Date().toISOString().replaceAll(':', '');
  for (const [index, { path, content }] of replaced.entries())
    await writePrivate(join(folder, `${stamp}-${index}-${basename(path)}`), content, { sync: true });
  for (const file of older.slice(Math.max(0, KEEP_REPLACED_FILES - replaced.length)))
    await rm(join(folder, file), { force: true, recursive: true });
}
