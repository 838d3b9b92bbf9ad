import { chmodSync, mkdirSync, readdirSync, readFileSync, writeSync } from 'node:fs';
import { PRIVATE_FOLDER } from '../sys/private-files.js';
import { codeOf, messageOf, unlessMissing, UserError } from '../text/errors.js';

/** What the store keeps in the state folder, apart from the sockets of the lock. */
export const NAMES = {
  snapshot: 'state.json',
  previousSnapshot: 'state.previous.json',
  mark: 'state.mark',
  unwritten: 'state.unwritten',
  journal: 'journal',
  history: 'history',
  damaged: 'damaged',
} as const;

export function prepareStateFolder(dir: string): void {
  try {
    mkdirSync(dir, { recursive: true, mode: PRIVATE_FOLDER });
    chmodSync(dir, PRIVATE_FOLDER);
  } catch (error) {
    const why = codeOf(error) === 'EEXIST' ? 'it is a file' : messageOf(error);
    throw new UserError(`cannot use ${dir} as the state folder: ${why}`, 1, { cause: error });
  }
}

/** Makes a folder but not its parents: a state folder that was removed must not come back without its lock. */
export function makeFolder(path: string): void {
  try {
    mkdirSync(path, PRIVATE_FOLDER);
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') throw error;
  }
}

/** The numbers of the names `<number><suffix>` in a folder, ascending. A missing folder has none. */
export function numbersIn(folder: string, suffix: string): number[] {
  return unlessMissing(() => readdirSync(folder), [])
    .filter((name) => /^\d{1,15}\b/.test(name) && name === `${parseInt(name, 10)}${suffix}`)
    .map((name) => parseInt(name, 10))
    .sort((a, b) => a - b);
}

/** Null if the file is missing, and empty if the disk cannot give it back. Other errors say nothing of its content. */
export function readStateFile(path: string): Buffer | null {
  try {
    return readFileSync(path);
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return null;
    if (codeOf(error) === 'EIO' || codeOf(error) === 'EISDIR') return Buffer.alloc(0);
    throw error;
  }
}

/** A write that meets a limit is short rather than failed; the one after it names the cause. */
export function writeFully(fd: number, bytes: Buffer): void {
  for (let done = 0; done < bytes.length;) done += writeSync(fd, bytes, done);
}
