import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import type { Drift } from '../contracts/observation.js';
import type { DeclaredFile } from '../contracts/settings.js';
import { digest } from '../text/digest.js';
import { codeOf } from '../text/errors.js';

const HASHED_MAX_BYTES = 8 * 1024 * 1024;

function orMissing(error: unknown): string {
  if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR') return 'missing';
  throw error;
}

/** Changes whenever the file may have, at the cost of one system call. */
export function stampOf(path: string): Promise<string> {
  return stat(path).then(({ ino, size, mtimeMs, ctimeMs }) => `${ino} ${size} ${mtimeMs} ${ctimeMs}`, orMissing);
}

async function contentHashOf(path: string): Promise<string> {
  try {
    const found = await stat(path);
    if (!found.isFile()) return 'not a file';
    const hash = createHash('sha256').update(String(found.size));
    for await (const chunk of createReadStream(path, { end: HASHED_MAX_BYTES })) hash.update(chunk as Buffer);
    return hash.digest('hex');
  } catch (error) {
    return orMissing(error);
  }
}

/** The comparison for a target whose files are put back by some controller other than our own. */
export async function compareFiles(files: readonly DeclaredFile[]): Promise<Drift> {
  const declared = await Promise.all(files.map(({ from }) => contentHashOf(from)));
  const live = await Promise.all(files.map(({ path }) => contentHashOf(path)));
  return {
    declared: digest(declared),
    differences: files.filter((_, at) => live[at] !== declared[at]).map(({ path }) => path),
  };
}
