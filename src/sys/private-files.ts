import { renameSync, writeFileSync } from 'node:fs';
import { mkdir, open, rename, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { Log } from '../contracts/log.js';
import { messageOf } from '../text/errors.js';
import { atMostAtOnce } from './serial-queue.js';

export const PRIVATE_FILE = 0o600;
export const PRIVATE_FOLDER = 0o700;

/** A thousand targets that start together must not use up the descriptors. */
const inTurn = atMostAtOnce(32);

export interface Attributes {
  readonly mode: number;
  readonly owner?: { readonly uid: number; readonly gid: number } | undefined;
  readonly sync: boolean;
}

/** Reports a fault that is worked around, once for each consequence. */
export type Warn = (consequence: string, target: string, error: unknown) => void;

export function warnOnce(log: Log): Warn {
  const given = new Set<string>();
  return (consequence, target, error) => {
    if (given.has(consequence)) return;
    given.add(consequence);
    log.warn({ target, cause: messageOf(error) }, consequence);
  };
}

const stagedPath = (path: string): string => join(dirname(path), `.${basename(path)}.remedyd-new`);

/** Writes the next content of `path` beside it, and gives the name to rename from. */
export async function stage(
  path: string,
  content: Buffer | string | Iterable<string>,
  attributes: Attributes,
): Promise<string> {
  const temporary = stagedPath(path);
  await rm(temporary, { force: true });
  const file = await open(temporary, 'wx', PRIVATE_FILE);
  try {
    await writeFile(file, content);
    const { owner } = attributes;
    // Only root may give a file away, but anyone may keep its group if they belong to it.
    if (owner)
      await file
        .chown(owner.uid, owner.gid)
        .catch(() => file.chown(-1, owner.gid))
        .catch(() => undefined);
    await file.chmod(attributes.mode);
    if (attributes.sync) await file.sync();
    return temporary;
  } catch (error) {
    await rm(temporary, { force: true });
    throw error;
  } finally {
    await file.close();
  }
}

/** Replaces a file of the state folder atomically. */
export function writePrivate(path: string, content: Buffer | string, { sync = false } = {}): Promise<void> {
  return inTurn(async () => {
    await mkdir(dirname(path), { recursive: true, mode: PRIVATE_FOLDER });
    await rename(await stage(path, content, { mode: PRIVATE_FILE, sync }), path);
    if (sync) await syncFolder(dirname(path));
  });
}

/** For a file of a few bytes whose writer cannot wait. Its folder must exist. */
export function writePrivateSync(path: string, content: Buffer | string, { sync = true } = {}): void {
  writeFileSync(stagedPath(path), content, { mode: PRIVATE_FILE, flush: sync });
  renameSync(stagedPath(path), path);
}

/** Makes a file's content, or a folder's names, survive a power cut. */
export async function syncPath(path: string): Promise<void> {
  const handle = await open(path, 'r');
  try {
    await handle.sync();
  } finally {
    await handle.close();
  }
}

/** Not every file system can sync a folder, and a rename in it has happened either way. */
export function syncFolder(path: string): Promise<void> {
  return syncPath(path).catch(() => undefined);
}
