import { spawn, spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import { sha256 } from '../text/digest.js';
import { codeOf, messageOf, orElse } from '../text/errors.js';
import { childEnvironment } from './environment.js';
import { writePrivate } from './private-files.js';
import { signalGroup } from './signals.js';

/** Leaves a live daemon time to end the lease itself. */
const MARGIN_MS = 500;
const DEFAULT_TIMEOUT_MS = 30_000;

/**
 * Arguments: the lease file, the seconds to wait, the seconds for each try, the undo's input, then the undo.
 * The `read` returns when the daemon has written the lease or has died, so a slow disk is not taken for a disarm.
 * A keeper that gives up leaves the lease for the next daemon, and ends its group with whatever hangs in it.
 */
const SCRIPT = `
keeper_lease=$1 keeper_wait=$2 keeper_limit=$3 keeper_input=$4 keeper_path=$PATH
shift 4
PATH=/usr/bin:/bin:$PATH
sleep "$keeper_wait"
read -r keeper_nothing
for keeper_pause in 0 1 4 16; do
  sleep "$keeper_pause"
  [ -e "$keeper_lease" ] || exit 0
  printf %s "$keeper_input" | { PATH=$keeper_path; exec "$@"; } &
  keeper_undo=$!
  { trap 'kill -9 $!; exit' TERM; sleep "$keeper_limit" & wait $!; kill -9 "$keeper_undo"; } &
  wait "$keeper_undo"
  keeper_code=$?
  kill $!
  [ "$keeper_code" = 0 ] && exec rm -f "$keeper_lease"
done
kill -9 0`;

export interface Undo {
  readonly afterMs: number;
  readonly argv: readonly string[];
  readonly cwd: string;
  /** Added to what any command inherits. It is never written down. */
  readonly env: Readonly<Record<string, string | undefined>>;
  /** JSON that `read` gives back, also to a later daemon. It is written down, so it holds no secret. */
  readonly data?: unknown;
  /** What the undo finds on its stdin. It shows in the process list. */
  readonly input?: string;
  /** The limit for each of the four tries; 30 s if left out. */
  readonly timeoutMs?: number;
}

interface Lease {
  readonly pid?: number;
  readonly data?: unknown;
}

/**
 * Undos that run on time whether or not the daemon lives. Each arming has a file of its own, which its keeper alone
 * watches and removes, so a keeper that is just finishing cannot take a renewal's lease with it.
 */
export class Keepers {
  readonly #folder: string;

  constructor(stateDir: string) {
    this.#folder = resolve(stateDir, 'leases');
  }

  /** Arms the undo of `key`, in place of any earlier one. If it rejects, the earlier one stands. */
  async arm(key: string, undo: Undo): Promise<void> {
    const older = this.#leases(key);
    const path = join(this.#folder, `${prefixOf(key)}${randomBytes(8).toString('hex')}.json`);
    const { afterMs, argv, cwd, env, data, input = '', timeoutMs = DEFAULT_TIMEOUT_MS } = undo;
    const args = [path, seconds(Math.max(0, afterMs) + MARGIN_MS), seconds(timeoutMs), input, ...argv];
    const keeper = spawn('/bin/sh', ['-c', SCRIPT, 'remedyd-keeper', ...args], {
      cwd,
      env: childEnvironment({ env }),
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore'],
    });
    const { pid } = keeper;
    if (pid === undefined) {
      const [error] = (await once(keeper, 'error')) as unknown[];
      const cause = existsSync(cwd) ? messageOf(error) : `the working directory ${cwd} does not exist`;
      throw new Error(`the undo could not be armed: ${cause}`, { cause: error });
    }
    keeper.unref();
    try {
      await writePrivate(path, JSON.stringify({ key, pid, data }), { sync: true });
    } catch (error) {
      endKeeper(pid, path);
      throw new Error(`the undo could not be armed: ${messageOf(error)}`, { cause: error });
    } finally {
      keeper.stdin.destroy();
    }
    await Promise.all(older.map(release));
  }

  /** Null unless an undo is still owed. A lease that cannot be read is owed, and has no data. */
  read(key: string): { readonly data: unknown } | null {
    for (const path of this.#leases(key)) {
      const lease = readLease(path);
      if (lease) return { data: lease.data };
    }
    return null;
  }

  /** Calls off the undo of `key`, whichever daemon armed it. */
  async disarm(key: string): Promise<void> {
    await Promise.all(this.#leases(key).map(release));
  }

  /** There are two only if a daemon died in the middle of a renewal. */
  #leases(key: string): string[] {
    const prefix = prefixOf(key);
    try {
      const names = readdirSync(this.#folder).filter((name) => name.startsWith(prefix));
      return names.map((name) => join(this.#folder, name));
    } catch (error) {
      if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR') return [];
      throw error;
    }
  }
}

function prefixOf(key: string): string {
  return `${sha256(key).slice(0, 32)}-`;
}

/** POSIX sleep takes whole seconds only. */
function seconds(ms: number): string {
  return String(Math.ceil(ms / 1000));
}

function readLease(path: string): Lease | null {
  try {
    return { ...(JSON.parse(readFileSync(path, 'utf8')) as Lease) };
  } catch (error) {
    return codeOf(error) === 'ENOENT' ? null : {};
  }
}

async function release(path: string): Promise<void> {
  const pid = readLease(path)?.pid;
  if (typeof pid === 'number' && pid > 1) endKeeper(pid, path);
  await rm(path, { force: true });
}

/** The pid may have a new owner by now. Only the keeper has the lease's random name among its arguments. */
function endKeeper(pid: number, path: string): void {
  // One that cannot be seen has ended already, or will do nothing once its lease is gone.
  if (orElse(() => commandLine(pid).includes(basename(path)), false)) signalGroup(pid, 'SIGKILL');
}

function commandLine(pid: number): string {
  if (existsSync('/proc/self/cmdline')) return readFileSync(`/proc/${pid}/cmdline`, 'utf8');
  return spawnSync('ps', ['-ww', '-o', 'command=', '-p', String(pid)], { encoding: 'utf8', timeout: 10_000 }).stdout;
}
