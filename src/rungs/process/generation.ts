import { createHash } from 'node:crypto';
import { constants } from 'node:fs';
import { open } from 'node:fs/promises';
import type { Target } from '../../contracts/settings.js';
import { atMostAtOnce } from '../../sys/serial-queue.js';
import { codeOf } from '../../text/errors.js';
import { aspectsOf, launchOf, shortHash, type Launch } from './launch.js';

export const MAX_FILE_BYTES = 8 * 1024 * 1024;

export const MISSING = 'does not exist';
export const TOO_LARGE = `is larger than the ${MAX_FILE_BYTES / 1024 / 1024} MiB allowed for a declared file`;

const inTurn = atMostAtOnce(32);

export interface FileState {
  /** The live path that this content belongs at. */
  readonly path: string;
  /** Where it was read. */
  readonly source: string;
  readonly digest: string;
  readonly mode: number;
  /** Null if there is a problem. */
  readonly content: Buffer | null;
  readonly problem: string | null;
}

export interface Generation {
  readonly id: string;
  readonly launch: Launch;
  readonly files: readonly FileState[];
}

/** Never rejects: what is wrong with a file is part of its state. */
export async function readFileState(path: string, source = path): Promise<FileState> {
  const faulty = (problem: string): FileState => ({ path, source, digest: problem, mode: 0, content: null, problem });
  try {
    // Without O_NONBLOCK, opening a FIFO would wait for a writer.
    const file = await open(source, constants.O_RDONLY | constants.O_NONBLOCK);
    try {
      const stats = await file.stat();
      if (!stats.isFile()) return faulty('is not a regular file');
      if (stats.size > MAX_FILE_BYTES) return faulty(TOO_LARGE);
      const content = await file.readFile();
      const digest = createHash('sha256').update(content).digest('hex');
      return { path, source, digest, mode: stats.mode & 0o777, content, problem: null };
    } finally {
      await file.close();
    }
  } catch (error) {
    const code = codeOf(error);
    return faulty(code === 'ENOENT' || code === 'ENOTDIR' ? MISSING : `cannot be read (${code ?? 'unknown error'})`);
  }
}

export function generationOf(launch: Launch, files: readonly FileState[]): Generation {
  const contents = files.map(({ path, digest }) => `${path}\0${digest}`).sort();
  return { id: shortHash([aspectsOf(launch), contents]), launch, files };
}

export async function readDeclared(target: Target): Promise<Generation> {
  // A target with no process of ours still has files and a revision.
  const launch = target.process
    ? launchOf(target)
    : { argv: [], cwd: '', env: {}, inheritEnv: false, revision: target.revision };
  return generationOf(
    launch,
    await Promise.all(target.files.map(({ path, from }) => inTurn(() => readFileState(path, from)))),
  );
}

/** What a launch amounts to with the files that are really in place. */
export async function readLive(launch: Launch, files: readonly { readonly path: string }[]): Promise<Generation> {
  return generationOf(launch, await Promise.all(files.map(({ path }) => inTurn(() => readFileState(path)))));
}
