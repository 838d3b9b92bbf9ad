import { closeSync, existsSync, fchmodSync, openSync } from 'node:fs';
import { resolve } from 'node:path';
import type { RunAs } from '../../../contracts/settings.js';
import { bytesOf, checked, failure, libc, openPipe, resizePipe } from '../../../sys/processes/libc.js';
import { codeOf } from '../../../text/errors.js';
import type { Command } from './protocol.js';

/** Larger than the C library's own structures, which are opaque. */
const OPAQUE_BYTES = 1024;
const SIGNAL_SET_BYTES = 128;
const [DEFAULT_SIGNALS, EMPTY_MASK, NEW_SESSION] = [0x04, 0x08, 0x80];
const DEFAULT_PATH = '/usr/bin:/bin';
const SMALLEST_PIPE_BYTES = 4096;

const attributes = Buffer.alloc(OPAQUE_BYTES);
libc.attributesInit(attributes);
libc.setDefaultSignals(attributes, Buffer.alloc(SIGNAL_SET_BYTES, 0xff));
libc.setFlags(attributes, DEFAULT_SIGNALS | EMPTY_MASK | NEW_SESSION);

/** A descriptor for both ends of a pipe. Its holder never reads an end of file, and never gets SIGPIPE. */
export function openBothEnds(path: string): number {
  const fd = openSync(path, 'r+');
  // A program that has changed its user may open /dev/stderr. Nobody else can reach the pipe.
  fchmodSync(fd, 0o666);
  return fd;
}

function openEndlessInput(): number {
  const { read, write } = openPipe();
  try {
    // Pipes count against an allowance that all the user's processes share.
    resizePipe(read, SMALLEST_PIPE_BYTES);
    return openBothEnds(`/proc/self/fd/${read}`);
  } finally {
    closeSync(read);
    closeSync(write);
  }
}

/** Starts a process in a session of its own, and gives its pid. Node.js knows nothing of it, so we wait for it. */
export function spawnChild({ argv, cwd, env, user }: Command, output: number, input?: number): number {
  const variables = Object.entries(env).flatMap(([name, value]) => (value === undefined ? [] : `${name}=${value}`));
  if (!argv[0] || [...argv, ...variables].some((text) => text.includes('\0')))
    throw new Error('its command is empty, or its command or environment holds a NUL character');
  const stdin = input ?? openEndlessInput();
  const actions = Buffer.alloc(OPAQUE_BYTES);
  libc.actionsInit(actions);
  for (const [to, from] of [stdin, output, output].entries()) libc.actionsAddDup(actions, from, to);
  const pid = new Int32Array(1);
  const start = (args: readonly string[]): number =>
    libc.spawnp(bytesOf(pid), args[0] ?? '', actions, attributes, [...args, null], [...variables, null]);
  try {
    return asUser(user, () => {
      enter(cwd);
      // The program is looked for on our own PATH.
      process.env.PATH = env.PATH ?? DEFAULT_PATH;
      let errno = start(argv);
      // A shell takes a file with no #! line for a script.
      if (errno !== 0 && failure(errno).code === 'ENOEXEC') errno = start(['/bin/sh', '-c', 'exec "$0" "$@"', ...argv]);
      if (errno !== 0) throw new Error(whyNotRun(argv[0] ?? '', cwd, failure(errno).code));
      return pid[0] ?? 0;
    });
  } finally {
    process.chdir('/');
    libc.actionsDestroy(actions);
    if (input === undefined) closeSync(stdin);
  }
}

/** Only the saved id stays root's meanwhile, and a program that is started does not inherit that. */
function asUser<T>(user: RunAs | undefined, work: () => T): T {
  const [uid = 0, gid = 0, groups = []] = [process.getuid?.(), process.getgid?.(), process.getgroups?.()];
  if (!user || user.uid === uid) return work();
  const setGroups = (ids: readonly number[]): number => libc.setgroups(ids.length, bytesOf(Uint32Array.from(ids)));
  if (setGroups(user.groups) < 0) throw new Error(`the daemon may not switch to the user ${user.name}`);
  try {
    checked(libc.setresgid(user.gid, user.gid, gid));
    checked(libc.setresuid(user.uid, user.uid, uid));
    return work();
  } finally {
    // To go on as that user would start other targets with the wrong rights.
    if (libc.setresuid(uid, uid, uid) < 0 || libc.setresgid(gid, gid, gid) < 0 || setGroups(groups) < 0)
      process.exit(1);
  }
}

function enter(cwd: string): void {
  try {
    process.chdir(cwd);
  } catch (error) {
    const problems: Record<string, string> = {
      ENOTDIR: 'is not a directory',
      EACCES: 'cannot be entered: permission denied',
    };
    throw new Error(`the working directory ${cwd} ${problems[codeOf(error) ?? ''] ?? 'does not exist'}`);
  }
}

function whyNotRun(program: string, cwd: string, code: string): string {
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
    default:
      return `the system refused to run ${program} (${code})`;
  }
}
