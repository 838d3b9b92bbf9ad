// The calls of Linux that Node.js lacks. Each gives -1 on failure, and `failure` then names the cause.
import { constants } from 'node:os';
import { getSystemErrorName } from 'node:util';
import koffi from 'koffi';

type Argument = number | string | Buffer | null | readonly (string | null)[];

const loaded = koffi.load(null);
const bind = (prototype: string): ((...args: Argument[]) => number) =>
  loaded.func(prototype) as (...args: Argument[]) => number;

export const libc = {
  fallocate: bind('int fallocate(int, int, int64_t, int64_t)'),
  fcntl: bind('int fcntl(int, int, int)'),
  flock: bind('int flock(int, int)'),
  mkfifo: bind('int mkfifo(const char *, unsigned int)'),
  pipe2: bind('int pipe2(void *, int)'),
  prctl: bind('int prctl(int, unsigned long, unsigned long, unsigned long, unsigned long)'),
  prlimit: bind('int prlimit(int, int, void *, void *)'),
  setgroups: bind('int setgroups(size_t, void *)'),
  setresgid: bind('int setresgid(unsigned int, unsigned int, unsigned int)'),
  setresuid: bind('int setresuid(unsigned int, unsigned int, unsigned int)'),
  splice: bind('long splice(int, void *, int, void *, size_t, unsigned int)'),
  syscall: bind('long syscall(long, long, long)'),
  tee: bind('long tee(int, int, size_t, unsigned int)'),
  waitpid: bind('int waitpid(int, void *, int)'),
  // These give the number of the error instead.
  spawnp: bind('int posix_spawnp(void *, const char *, void *, void *, const char **, const char **)'),
  actionsInit: bind('int posix_spawn_file_actions_init(void *)'),
  actionsAddDup: bind('int posix_spawn_file_actions_adddup2(void *, int, int)'),
  actionsDestroy: bind('int posix_spawn_file_actions_destroy(void *)'),
  attributesInit: bind('int posix_spawnattr_init(void *)'),
  setFlags: bind('int posix_spawnattr_setflags(void *, short)'),
  setDefaultSignals: bind('int posix_spawnattr_setsigdefault(void *, void *)'),
};

export const O_CLOEXEC = 0o2000000;
const LOCK_EXCLUSIVE_NOW = 2 | 4;
const SET_FLAGS = 4;
const SET_PIPE_SIZE = 1031;
const WAIT_NO_HANG = 1;
const WAIT_STOPPED = 2;
const SIGNAL_NAMES = new Map(
  Object.entries(constants.signals)
    .reverse()
    .map(([name, number]) => [number, name]),
);

export function failure(errno = koffi.errno()): Error & { readonly code: string } {
  const code = getSystemErrorName(-errno);
  return Object.assign(new Error(code), { code });
}

export function checked(result: number): number {
  if (result < 0) throw failure();
  return result;
}

export const bytesOf = (array: Int32Array | Uint32Array | BigUint64Array): Buffer => Buffer.from(array.buffer);

export function openPipe(flags = 0): { readonly read: number; readonly write: number } {
  const ends = new Int32Array(2);
  checked(libc.pipe2(bytesOf(ends), O_CLOEXEC | flags));
  return { read: ends[0] ?? -1, write: ends[1] ?? -1 };
}

/** The system may refuse, and the pipe then stays as it was. */
export function resizePipe(fd: number, bytes: number): void {
  libc.fcntl(fd, SET_PIPE_SIZE, bytes);
}

export function makeBlocking(fd: number): void {
  libc.fcntl(fd, SET_FLAGS, 0);
}

/** False if somebody else holds the lock. It ends with the descriptor, and so with the process. */
export function tryLock(fd: number): boolean {
  return libc.flock(fd, LOCK_EXCLUSIVE_NOW) === 0 || failure().code !== 'EAGAIN';
}

export interface Poll {
  start(callback: () => void): void;
  stop(): void;
  close(): void;
}

/** Calls back for as long as `fd` can be read without waiting. It reads nothing itself. */
export function onReadable(fd: number, callback: () => void): Poll {
  const handle = koffi.node.poll(fd, { readable: true }, callback);
  return {
    start: (again) => handle.start({ readable: true }, again),
    stop: () => handle.stop(),
    close: () => handle.close(),
  };
}

export interface Status {
  readonly code: number | null;
  readonly signal: string | null;
}

/** Takes the news of one child, or of any with -1: how it ended, or that it was frozen. Null if there is none. */
export function waitFor(pid: number): { readonly pid: number; readonly status: Status | 'frozen' } | null {
  const word = new Int32Array(1);
  const found = libc.waitpid(pid, bytesOf(word), WAIT_NO_HANG | WAIT_STOPPED);
  if (found <= 0) return null;
  const [signal, code] = [(word[0] ?? 0) & 0x7f, ((word[0] ?? 0) >> 8) & 0xff];
  if (signal === 0x7f) return { pid: found, status: 'frozen' };
  const status =
    signal === 0 ? { code, signal: null } : { code: null, signal: SIGNAL_NAMES.get(signal) ?? `signal ${signal}` };
  return { pid: found, status };
}
