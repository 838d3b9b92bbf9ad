import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { chmod, lstat, mkdir, symlink, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { Tail } from '../../sys/run-command.js';
import { runProgram, type Program } from '../../sys/run-program.js';
import { signalGroup } from '../../sys/signals.js';
import { messageOf, Refused } from '../../text/errors.js';
import { bubblewrapArguments, INSIDE } from './bubblewrap.js';
import { killLeftovers, execute, MARKER, pidsOfUser, removeTree } from './cleanup.js';
import type { Job } from './job.js';
import type { ConfinedCommand } from './settings.js';

const OUTPUT_MAX_LINES = 40;
const DRAIN_MS = 1000;
const TRIAL_TIMEOUT_MS = 60_000;
const REACHABLE = `test -w "$1" && echo "write $1"; shift
for path; do if test -r "$path" || test -w "$path"; then echo "read $path"; fi; done; true`;

export interface CommandResult {
  /** Null if it was killed or never started. */
  readonly code: number | null;
  readonly timedOut: boolean;
  readonly output: readonly string[];
}

/** Runs commands in one folder, which holds a clone, a home and the task. None of their processes outlives the run. */
export class Sandbox {
  private readonly folder: string;
  readonly clone: string;
  private account: { uid: number; gid: number } | null = null;
  private prefix = '';
  private dependencies: readonly string[] = [];

  constructor(
    private readonly job: Job,
    private readonly signal: AbortSignal,
  ) {
    this.folder = join(job.scratch, 'run');
    this.clone = join(this.folder, 'repo');
  }

  /** Refuses unless the confinement that was asked for works here. There is no falling back to a weaker one. */
  async verify(): Promise<void> {
    const { kind, user, hide } = this.job.sandbox;
    if (kind === 'none') return;
    if (user !== null) await this.switchUser(user);
    await this.reset('', (clone) => mkdir(clone));
    const argv = ['/bin/sh', '-c', ...(user === null ? ['true'] : [REACHABLE, 'sh', this.job.repoPath, ...hide])];
    const { code, output } = await this.run({ argv, env: {}, network: false, timeoutMs: TRIAL_TIMEOUT_MS });
    if (code !== 0) throw new Refused('sandbox-unavailable', `${kind} does not work here: ${output.join(' ')}`);
    if (user !== null && output.length > 0)
      throw new Refused('sandbox-leaks', `the user ${user} can ${output.join(', ')}`);
  }

  /** Starts afresh, so that nothing of one run is there in the next. Commands then run in `prefix` of the clone. */
  async reset(prefix: string, checkOut: (clone: string) => Promise<unknown>, task = ''): Promise<void> {
    const { repoPath, rules, sandbox } = this.job;
    await removeTree(this.folder);
    for (const name of ['home', 'tmp']) await mkdir(join(this.folder, name), { recursive: true, mode: 0o700 });
    await writeFile(join(this.folder, 'task.md'), task);
    await checkOut(this.clone);
    const placeOf = (name: string): string => join(this.clone, prefix, name);
    this.prefix = prefix;
    this.dependencies = rules.dependencies.filter(
      (name) => existsSync(join(repoPath, name)) && !existsSync(placeOf(name)),
    );
    for (const name of this.dependencies) {
      await mkdir(dirname(placeOf(name)), { recursive: true });
      if (sandbox.kind !== 'bubblewrap') await symlink(join(repoPath, name), placeOf(name));
    }
    if (this.account) await execute('chown', '-RhP', `${this.account.uid}:${this.account.gid}`, this.folder);
  }

  /** The checkout's dependency folders that are linked or mounted into the clone, from the top of the repository. */
  get linkedPaths(): string[] {
    return this.dependencies.map((name) => join(this.prefix, name));
  }

  async run({ argv, env, network, timeoutMs }: ConfinedCommand, input = ''): Promise<CommandResult> {
    this.signal.throwIfAborted();
    const { scratch, sandbox, repoPath } = this.job;
    const wrapped = sandbox.kind === 'bubblewrap';
    const seen = wrapped ? INSIDE : this.folder;
    const cwd = join(seen, 'repo', this.prefix);
    const dependencies = this.dependencies.map((name) => ({ from: join(repoPath, name), to: join(cwd, name) }));
    const wrapper = wrapped
      ? ['bwrap', ...bubblewrapArguments(sandbox, { folder: this.folder, cwd, network, dependencies })]
      : [];
    const variables = {
      ...{ PATH: process.env.PATH, LANG: 'C.UTF-8', CI: 'true', HOME: join(seen, 'home'), TMPDIR: join(seen, 'tmp') },
      ...env,
      ...(input !== '' && { REMEDYD_TASK_FILE: join(seen, 'task.md') }),
      [MARKER]: basename(scratch),
    };
    const options = { cwd: join(this.clone, this.prefix), env: variables, ...this.account };
    const ran = await this.spawn({ ...options, argv: [...wrapper, ...argv], input, timeoutMs });
    this.signal.throwIfAborted();
    // The clone is read from outside next, where a link in its place could lead anywhere.
    if (!(await lstat(this.clone).catch(() => null))?.isDirectory())
      throw new Refused('out-of-scope', 'the clone itself was removed or replaced');
    return ran;
  }

  private async spawn(program: Program): Promise<CommandResult> {
    const tail = new Tail();
    const endAll = (): Promise<void> => killLeftovers(this.job.scratch, this.account?.uid ?? null);
    const ending = await runProgram(program, this.signal, async (child) => {
      for (const stream of [child.stdout, child.stderr]) stream?.on('data', (chunk: Buffer) => tail.add(chunk));
      const closed = once(child, 'close');
      await once(child, 'exit');
      // What it left running holds the pipes open, so that is ended before the last of the output is awaited.
      signalGroup(child.pid, 'SIGKILL');
      await endAll();
      await Promise.race([closed, delay(DRAIN_MS, null, { ref: false })]);
      return child.exitCode;
    });
    if (ending.kind === 'unstarted')
      tail.add(Buffer.from(`cannot run ${program.argv[0] ?? ''}: ${messageOf(ending.error)}`));
    else if (ending.kind !== 'done') await endAll();
    const code = ending.kind === 'done' ? ending.result : null;
    return { code, timedOut: ending.kind === 'timed-out', output: tail.lines().slice(-OUTPUT_MAX_LINES) };
  }

  private async switchUser(user: string): Promise<void> {
    const unavailable = (why: string): Refused => new Refused('sandbox-unavailable', why);
    if (process.getuid?.() !== 0) throw unavailable(`only a daemon that runs as root can become the user ${user}`);
    const idOf = (flag: string): Promise<number> =>
      execute('id', flag, user).then(Number, () => (/^\d+$/.test(user) ? Number(user) : NaN));
    const [uid, gid] = [await idOf('-u'), await idOf('-g')];
    if (Number.isNaN(uid)) throw unavailable(`there is no user ${user}`);
    if (uid === 0 || gid === 0) throw unavailable(`the user ${user} is root, or in its group`);
    // Every process of the account is ended after a run, so it must be nobody else's.
    const [busy] = await pidsOfUser(uid);
    if (busy !== undefined) throw unavailable(`the user ${user} is in use by process ${busy}`);
    await chmod(this.job.scratch, 0o711);
    this.account = { uid, gid };
  }
}
