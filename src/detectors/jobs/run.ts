import { spawn } from 'node:child_process';
import {
  closeSync,
  existsSync,
  mkdirSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { childEnvironment } from '../../sys/environment.js';
import { logPath, readPart, sizeOf } from '../../sys/logs/log-read.js';
import { Pidfiles } from '../../sys/pidfiles.js';
import { signalGroup } from '../../sys/signals.js';
import { orElse } from '../../text/errors.js';
import type { JobSettings } from './config.js';

export const KILL_AFTER_MS = 5000;
const ENDING_POLL_MS = 50;
const LOG_MAX_BYTES = 10 * 1024 * 1024;
const LOG_KEPT_BYTES = 1024 * 1024;

/**
 * A run outlives the daemon, so its status goes to a file, or failing that to the daemon. The shell waits out a SIGTERM,
 * which keeps its pid, and so the name of the group, ours until the job has gone. It then ends what the job left behind.
 */
const WRAPPER = 'trap : TERM; (shift; exec "$@"); set -- "$1" $?; echo $2 > "$1" || exit $2; kill -s KILL 0';

export interface RunStart {
  /** On the daemon's clock. */
  readonly startedAt: number;
  readonly wallMs: number;
  /** Where in the log this run's output begins. */
  readonly logOffset: number;
}

const textOrNothing = (path: string): string => orElse(() => readFileSync(path, 'utf8'), '');

/** The files through which one job's run is followed, by this daemon or the next. */
export class JobRun {
  readonly logPath: string;
  private readonly pidPath: string;
  private readonly statusPath: string;
  private readonly pidfiles = new Pidfiles();
  /** A run that this daemon began is known without the files. */
  private own: { readonly pid: number | undefined; readonly exitCode: number | null; readonly ended: boolean } | null =
    null;

  constructor(stateDir: string, name: string) {
    this.logPath = logPath(stateDir, name);
    this.pidPath = join(stateDir, 'jobs', `${name}.pid`);
    this.statusPath = join(stateDir, 'jobs', `${name}.status`);
  }

  start({ argv, cwd, env }: JobSettings, startedAt: number, onEnd: () => void): RunStart {
    if (!existsSync(cwd)) throw new Error(`its folder ${cwd} does not exist`);
    for (const path of [this.logPath, this.pidPath]) mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    for (const path of [this.pidPath, this.statusPath]) rmSync(path, { force: true });
    if (sizeOf(this.logPath) > LOG_MAX_BYTES) renameSync(this.logPath, `${this.logPath}.1`);
    // A disk that takes no writing is better found out before the job begins than by killing it.
    writeFileSync(this.statusPath, '\n', { mode: 0o600 });
    const start = { startedAt, wallMs: Date.now(), logOffset: sizeOf(this.logPath) };
    const log = openSync(this.logPath, 'a', 0o600);
    try {
      const args = ['-c', WRAPPER, 'remedyd-job', this.statusPath, ...(argv ?? [])];
      const child = spawn('/bin/sh', args, {
        cwd,
        env: childEnvironment({ env }),
        stdio: ['ignore', log, log],
        detached: true,
      });
      const { pid } = child;
      const ended = (exitCode: number | null): void => {
        // Had the shell alone been killed, the job would go on beside the next run.
        signalGroup(pid, 'SIGKILL');
        if (this.own?.pid === pid) this.own = { pid, exitCode, ended: true };
        onEnd();
      };
      this.own = { pid, exitCode: null, ended: false };
      child.once('exit', ended).once('error', () => ended(null));
      child.unref();
      this.record(pid, start);
    } finally {
      closeSync(log);
    }
    return start;
  }

  /** The start of the latest run, whichever daemon began it. */
  latest(): RunStart | null {
    const [, at, wall, offset] = /^\d+\n([\d.]+) (\d+) (\d+)\n$/.exec(textOrNothing(this.pidPath)) ?? [];
    return at === undefined ? null : { startedAt: Number(at), wallMs: Number(wall), logOffset: Number(offset) };
  }

  /** Null if that cannot be told just now. */
  isRunning(): boolean | null {
    if (this.own) return !this.own.ended;
    const { state } = this.pidfiles.observe(this.pidPath);
    return state === 'unknown' ? null : state === 'running';
  }

  /** Null if it was killed before it could say. */
  exitCode(): number | null {
    const text = textOrNothing(this.statusPath);
    return /^\d+\n$/.test(text) ? Number(text) : (this.own?.exitCode ?? null);
  }

  signal(name: NodeJS.Signals): void {
    signalGroup(this.livePid(), name);
  }

  async end(): Promise<void> {
    const pid = this.livePid();
    const lives = (): boolean => pid !== undefined && this.livePid() === pid;
    signalGroup(pid, 'SIGTERM');
    for (let leftMs = KILL_AFTER_MS; leftMs > 0 && lives(); leftMs -= ENDING_POLL_MS) await delay(ENDING_POLL_MS);
    if (lives()) signalGroup(pid, 'SIGKILL');
  }

  /** The job holds its log open, so one that floods it has the end copied away and the file emptied. */
  trimLog(): void {
    const bytes = sizeOf(this.logPath);
    if (bytes <= 2 * LOG_MAX_BYTES) return;
    const kept = readPart(this.logPath, bytes - LOG_KEPT_BYTES, bytes);
    truncateSync(this.logPath);
    writeFileSync(`${this.logPath}.1`, kept, { mode: 0o600 });
  }

  private livePid(): number | undefined {
    if (this.own) return this.own.ended ? undefined : this.own.pid;
    const { state, pid } = this.pidfiles.observe(this.pidPath);
    return state === 'running' ? pid : undefined;
  }

  /** A run that the next daemon could not find would have no time limit, and the next run would overlap it. */
  private record(pid: number | undefined, { startedAt, wallMs, logOffset }: RunStart): void {
    if (pid === undefined) return;
    try {
      writeFileSync(this.pidPath, `${pid}\n${startedAt} ${wallMs} ${logOffset}\n`, { mode: 0o600 });
    } catch (error) {
      signalGroup(pid, 'SIGKILL');
      throw error;
    }
  }
}
