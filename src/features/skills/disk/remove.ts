import {
  closeSync,
  constants,
  createReadStream,
  fsyncSync,
  lstatSync,
  openSync,
  renameSync,
  rmSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { join, relative } from 'node:path';
import { createGzip } from 'node:zlib';
import { syncPath } from '../../../sys/private-files.js';
import { stampOf, type Candidate } from './candidates.js';
import { enter, enterOrMake } from './folders.js';

const PARTIAL = '.remedyd-partial';

/** Enters the file's folder, and insists that the file is still the one that was chosen. */
function approach({ folder, name, stamp }: Candidate): void {
  enter(folder);
  if (stampOf(lstatSync(name, { bigint: true })) !== stamp) throw new Error('it changed meanwhile');
}

/** Rotation uses a name again and again, so the copy is named after the file's time as well, and overwrites nothing. */
function freeName({ name, modifiedMs }: Candidate): string {
  const time = new Date(modifiedMs).toISOString().replace(/[-:]|\.\d+/g, '');
  for (let count = 0; ; count++) {
    const copy = `${name}.${time}${count === 0 ? '' : `-${count}`}.gz`;
    if (!lstatSync(copy, { throwIfNoEntry: false })) return copy;
  }
}

/** Gives the path of the compressed copy, once that is safely on disk. */
async function archive(file: Candidate, root: string, worker: string): Promise<string> {
  approach(file);
  const source = createReadStream('', {
    fd: openSync(file.name, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK),
  });
  try {
    const folder = join(root, relative(file.rule.folder, file.folder));
    enterOrMake(folder);
    // One name for each target, so that what a killed run left is cleared by the next.
    const partial = `${PARTIAL}-${worker}`;
    rmSync(partial, { force: true });
    const fd = openSync(partial, 'wx', 0o600);
    try {
      const gzip = createGzip();
      source.on('error', (error) => gzip.destroy(error)).pipe(gzip);
      for await (const chunk of gzip) writeFileSync(fd, chunk as Buffer);
      fsyncSync(fd);
      const copy = freeName(file);
      renameSync(partial, copy);
      await syncPath('.');
      return join(folder, copy);
    } finally {
      closeSync(fd);
      rmSync(partial, { force: true });
    }
  } finally {
    source.destroy();
  }
}

/** Gives the path of its copy, or null if its rule keeps none. */
export async function remove(file: Candidate, target: string): Promise<string | null> {
  const copy = file.rule.archive === null ? null : await archive(file, file.rule.archive, target);
  approach(file);
  unlinkSync(file.name);
  return copy;
}
