import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { accessSync, constants, existsSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Host } from '../../sys/processes/host.js';
import { formatMarker, type Marker } from '../../sys/processes/marker.js';
import { codeOf } from '../../text/errors.js';
import { printable } from '../../text/printable.js';

export interface Command {
  readonly argv: readonly string[];
  readonly cwd: string;
  /** The marker is set in this very object, which saves a copy on each respawn. */
  readonly env: NodeJS.ProcessEnv;
}

export interface Spawned {
  readonly handle: ChildProcess;
  readonly pid: number;
  /** 0 if it had ended before we could look. */
  readonly start: number;
}

/** Starts a marked process in a session of its own. On success nothing is awaited, so no exit can slip past. */
export async function spawnMarked(
  host: Host,
  command: Command,
  marker: Omit<Marker, 'likelyPid'>,
  output: number | 'ignore',
): Promise<Spawned> {
  const { argv, cwd, env } = command;
  let handle: ChildProcess;
  try {
    env[host.variable] = formatMarker({ ...marker, likelyPid: host.table.likelyNextPid() });
    handle = spawn(argv[0] ?? '', argv.slice(1), { cwd, env, detached: true, stdio: ['ignore', output, output] });
    if (handle.pid === undefined) throw (await once(handle, 'error'))[0];
  } catch (error) {
    throw new Error(printable(`cannot start ${marker.target}: ${explain(command, codeOf(error))}`), { cause: error });
  }
  return { handle, pid: handle.pid, start: host.table.read(handle.pid)?.start ?? 0 };
}

/** The system gives the same codes for the program and for the working directory. Node's messages quote values. */
function explain({ argv: [program = ''], cwd }: Command, code: string | undefined): string {
  const folder = folderProblem(cwd);
  if (folder) return `the working directory ${cwd} ${folder}`;
  switch (code) {
    case 'ENOENT':
    case 'ENOTDIR':
      if (!program.includes('/')) return `the executable ${program} was not found on PATH`;
      return existsSync(resolve(cwd, program))
        ? `the interpreter that ${program} names was not found (check its #! line, and its line endings)`
        : `the executable ${resolve(cwd, program)} was not found`;
    case 'EACCES':
    case 'EPERM':
      return `permission to execute ${program} was denied`;
    case 'E2BIG':
      return 'its command and environment are too large';
    case 'ERR_INVALID_ARG_VALUE':
      return 'its command is empty, or its command or environment holds a NUL character';
    default:
      return `the system refused to run ${program} (${code ?? 'no reason given'})`;
  }
}

function folderProblem(path: string): string | null {
  try {
    if (!statSync(path).isDirectory()) return 'is not a directory';
    accessSync(path, constants.X_OK);
    return null;
  } catch (error) {
    return codeOf(error) === 'EACCES' ? 'cannot be entered: permission denied' : 'does not exist';
  }
}
