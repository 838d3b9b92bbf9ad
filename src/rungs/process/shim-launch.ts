import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, readdirSync, readlinkSync, rmSync, statSync } from 'node:fs';
import { connect, type Socket } from 'node:net';
import { getPriority } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { isAlive, readText } from '../../sys/processes/proc.js';
import { digest } from '../../text/digest.js';
import { codeOf, ifPossible, UserError } from '../../text/errors.js';
import { SOCKET_NAME } from './shim/protocol.js';

const MAIN = fileURLToPath(new URL('shim/main.js', import.meta.url));
const INHERITED = /^(Umask|Uid|Gid|Groups|Cap\w+|NoNewPrivs|Seccomp|Cpus_allowed):.*/gm;
/** Its work is system calls, so compilers and a roomy heap would only take memory. */
const NODE_OPTIONS = '--jitless --max-semi-space-size=1 --v8-pool-size=1';

export interface Reached {
  readonly pid: number;
  readonly socket: Socket;
}

/**
 * A digest of the shim's code, and of all that a child inherits through it. A shim with other traits keeps its children,
 * and gets no new ones: an upgrade, or a higher limit on open files, holds from each target's next start.
 */
export function ownTraits(): string {
  const files = [MAIN, process.execPath].map((file) => statSync(file, { throwIfNoEntry: false })?.ctimeMs);
  const own = ['limits', 'cgroup', 'oom_score_adj'].map((name) => readText(`/proc/self/${name}`));
  const namespaces: string[] = [];
  for (const name of ['mnt', 'net']) ifPossible(() => namespaces.push(readlinkSync(`/proc/self/ns/${name}`)));
  const status = readText('/proc/self/status').match(INHERITED);
  return digest([MAIN, files, own, namespaces, status, getPriority()]);
}

/** The connection needs no file, so it is there on a full disk too. */
export async function launchShim(stateDir: string, variable: string, traits: string): Promise<Reached> {
  const env = {
    PATH: `/usr/bin:/bin:${process.env.PATH ?? ''}`,
    LD_LIBRARY_PATH: process.env.LD_LIBRARY_PATH,
    NODE_OPTIONS,
    [variable]: 'shim',
    SHIM_RUNTIME: process.execPath,
    SHIM_MAIN: MAIN,
    SHIM_STATE: stateDir,
    SHIM_VARIABLE: variable,
    SHIM_TRAITS: traits,
    SHIM_ATTENDED: 'yes',
  };
  const child = spawn(process.execPath, [MAIN], {
    env,
    cwd: '/',
    detached: true,
    stdio: ['ignore', 'ignore', 'ignore', 'pipe'],
  });
  if (child.pid === undefined) {
    const [error] = (await once(child, 'error')) as unknown[];
    throw new UserError(`the shim could not be started (${codeOf(error) ?? 'no reason given'})`);
  }
  child.unref();
  return { pid: child.pid, socket: child.stdio[3] as Socket };
}

/** Connects to the shims that listen in the state folder, but for those that are `known`. */
export async function reachShims(stateDir: string, known: (pid: number) => boolean): Promise<Reached[]> {
  const reached: Reached[] = [];
  let names: string[] = [];
  ifPossible(() => (names = readdirSync(stateDir)));
  for (const name of names) {
    const [pid, start] = SOCKET_NAME.exec(name)?.slice(1).map(Number) ?? [];
    if (pid === undefined || start === undefined || known(pid)) continue;
    if (!isAlive({ pid, start })) {
      ifPossible(() => rmSync(join(stateDir, name)));
      continue;
    }
    // A socket's path is limited to about a hundred bytes.
    const folder = openSync(stateDir, 'r');
    const socket = connect(`/proc/self/fd/${folder}/${name}`);
    await once(socket, 'connect').then(
      () => reached.push({ pid, socket }),
      () => undefined,
    );
    closeSync(folder);
  }
  return reached;
}
