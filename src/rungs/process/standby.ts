import { spawn, type ChildProcess } from 'node:child_process';
import { accessSync, constants, realpathSync, statSync } from 'node:fs';
import type { Socket } from 'node:net';
import { basename, delimiter, resolve } from 'node:path';
import type { Host } from '../../sys/processes/host.js';
import { formatMarker, type Marker } from '../../sys/processes/marker.js';
import type { Command, Spawned } from './spawn.js';

const SHELL = '/bin/sh';
/** A child keeps the start time of the shell that it was, so none waits for longer than this. */
const LONGEST_WAIT_MS = 10_000;
/** Well within a socket's buffer, so that it is written in one go. */
const SCRIPT_MAX_CHARS = 16 * 1024;
/** The names that dash passes on as they are given. */
const PLAIN_NAME = /^(?!OPTIND$|LINENO$)[A-Za-z_]\w*$/;

/** How a shell becomes a command that has been started before. */
interface Recipe {
  readonly program: string;
  readonly programChangedMs: number;
  readonly setUp: string;
  readonly exec: string;
}

const quote = (text: string): string => `'${text.replaceAll("'", `'\\''`)}'`;

/** Other shells add variables of their own to the environment. */
function isDash(): boolean {
  try {
    return basename(realpathSync(SHELL)) === 'dash';
  } catch {
    return false;
  }
}

/** Null unless the shell would give the command exactly what `spawn` does. */
function recipeFor({ argv, cwd, env }: Command, log: string, markerVariable: string): Recipe | null {
  const [name = ''] = argv;
  const folders = name.includes('/') ? [''] : (env.PATH?.split(delimiter) ?? []);
  const program = folders
    .map((folder) => resolve(cwd, folder, name))
    .find((path) => statSync(path, { throwIfNoEntry: false }));
  if (program === undefined || name.startsWith('-') || env.PATH?.includes('%')) return null;
  const variables: string[] = [];
  for (const [key, value] of Object.entries(env)) {
    if (value === undefined || key === markerVariable) continue;
    if (!PLAIN_NAME.test(key)) return null;
    variables.push(`${key}=${quote(value)}`);
  }
  const setUp = [
    `exec </dev/null >>${quote(resolve(log))} 2>&1`,
    `cd -P ${quote(resolve(cwd))}`,
    'unset PWD OLDPWD',
    `export ${variables.join(' ')}`,
  ].join(' && ');
  const exec = `exec ${argv.map(quote).join(' ')}`;
  if (setUp.length + exec.length > SCRIPT_MAX_CHARS) return null;
  return { program, programChangedMs: statSync(program).ctimeMs, setUp, exec };
}

/** A shell cannot tell us why a start failed, so whatever might fail is left to `spawn`. */
function stillWorks({ program, programChangedMs }: Recipe, cwd: string, log: string): boolean {
  try {
    accessSync(cwd, constants.X_OK);
    accessSync(log, constants.W_OK);
    return statSync(program).ctimeMs === programChangedMs;
  } catch {
    return false;
  }
}

/**
 * One shell, forked ahead of time in a session of its own, that becomes the next child to be restarted. Forking Node.js
 * is most of a respawn. The shell ends with its input, and so with the daemon.
 */
export class Standby {
  readonly #recipes = new WeakMap<Command, Recipe>();
  readonly #usable: boolean;
  #wanted = false;
  #waiting: (Spawned & { readonly since: number }) | null = null;

  constructor(private readonly host: Host) {
    this.#usable = host.table.kind === 'proc' && isDash();
  }

  /** Takes note of a command that `spawn` has just started. */
  learn(command: Command, log: string): void {
    if (!this.#usable) return;
    try {
      const recipe = recipeFor(command, log, this.host.variable);
      if (!recipe) return;
      this.#recipes.set(command, recipe);
      this.#wanted = true;
    } catch {
      // A folder on its PATH is closed to us, or the program has just gone.
    }
  }

  /** Null if the command has to be spawned. */
  become(command: Command, marker: Omit<Marker, 'likelyPid'>, log: string): Spawned | null {
    const shell = this.#waiting;
    const recipe = this.#recipes.get(command);
    if (!shell || !recipe || !stillWorks(recipe, command.cwd, log)) return null;
    const mark = `${this.host.variable}=${quote(formatMarker({ ...marker, likelyPid: shell.pid }))}`;
    // Secrets stay off every command line, and the braces keep a script that was cut short from running.
    shell.handle.stdin?.write(`{ ${recipe.setUp} ${mark} && ${recipe.exec}; }\n`);
    this.#waiting = null;
    const sent = shell.handle.stdin?.errored === null;
    setImmediate(() => shell.handle.stdin?.end());
    if (sent) shell.handle.ref();
    return sent ? shell : null;
  }

  /** Sees to it that a young shell is waiting. */
  renew(): void {
    if (!this.#wanted || (this.#waiting && performance.now() - this.#waiting.since < LONGEST_WAIT_MS)) return;
    this.dismiss();
    const handle = startShell();
    if (handle?.pid === undefined) return;
    const { pid } = handle;
    this.#waiting = { handle, pid, start: this.host.table.read(pid)?.start ?? 0, since: performance.now() };
    handle.once('exit', () => {
      if (this.#waiting?.handle === handle) this.#waiting = null;
    });
  }

  dismiss(): void {
    this.#waiting?.handle.kill('SIGKILL');
    this.#waiting = null;
  }
}

/** A failure costs only the shortcut, and the next `renew` tries again. */
function startShell(): ChildProcess | null {
  const ignore = (): void => undefined;
  try {
    // A process with no environment is read afresh by every search of the table, so its marker is seen once it has one.
    const env = { NODE_V8_COVERAGE: undefined };
    const handle = spawn(SHELL, ['-s', 'remedyd-standby'], {
      cwd: '/',
      env,
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore'],
    });
    handle.on('error', ignore).unref();
    (handle.stdin as Socket | undefined)?.on('error', ignore).unref();
    return handle;
  } catch {
    return null;
  }
}
