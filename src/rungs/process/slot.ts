import type { ChildProcess } from 'node:child_process';
import { closeSync } from 'node:fs';
import type { Started, SupervisorOptions } from '../../contracts/supervisor.js';
import { LogFile, type LogSettings } from '../../sys/logs/log-file.js';
import { logPath } from '../../sys/logs/log-read.js';
import type { Warn } from '../../sys/private-files.js';
import type { Host } from '../../sys/processes/host.js';
import { newInstance, type Marker } from '../../sys/processes/marker.js';
import type { Identity, Watch } from '../../sys/processes/table.js';
import { messageOf } from '../../text/errors.js';
import type { Release } from './deployments.js';
import { aspectsOf, commandOf, type Aspects } from './launch.js';
import type { ChildRecord, ChildRecords } from './records.js';
import { spawnMarked, type Command, type Spawned } from './spawn.js';
import type { Standby } from './standby.js';
import { ProcessTree, type Leader, type StopSettings } from './tree.js';

export interface Context {
  readonly options: SupervisorOptions;
  readonly host: Host;
  readonly records: ChildRecords;
  readonly standby: Standby;
  readonly warn: Warn;
}

export interface Child extends Identity {
  readonly instance: string;
  readonly generation: string;
  readonly logOffset: number;
  /** Lazy, to keep hashing out of a respawn. */
  aspects(): Aspects | null;
}

/** The place of one target: at most one child, and whatever is left of the last. */
export class Slot {
  readonly log: LogFile;
  stop: StopSettings = { signal: 'SIGTERM', graceMs: 10_000 };
  /** Null for a target that is no longer declared. */
  logs: LogSettings | null = null;
  child: Child | null = null;
  /** The generation last started. */
  generation: string | null = null;
  /** A keeper may be armed. */
  leased = false;
  /** It was we who froze the tree. */
  paused = false;

  #handle: ChildProcess | null = null;
  #watch: Watch | null = null;
  /** The last leader, until its tree is known to be gone. */
  #remains: Leader | null = null;
  #empty = false;
  #ending: { readonly tree: ProcessTree; readonly done: Promise<void> } | null = null;
  #closed = false;

  constructor(
    readonly name: string,
    private readonly context: Context,
  ) {
    this.log = new LogFile(logPath(context.host.stateDir, name));
  }

  started(): Started | null {
    return this.child && { pid: this.child.pid, generation: this.child.generation };
  }

  tree(): ProcessTree {
    return new ProcessTree(this.context.host, this.name, this.child ? { ...this.child, watched: true } : this.#remains);
  }

  /** The caller has emptied the slot. */
  async spawn({ launch, generation }: Release, signal: AbortSignal): Promise<Started> {
    if (signal.aborted || this.#closed) throw new Error(`the start of ${this.name} was cancelled`);
    const logOffset = this.log.end();
    const instance = newInstance();
    this.#empty = false;
    const command = commandOf(launch);
    const marker = { role: 'child', target: this.name, instance, generation } as const;
    const { handle, pid, start } =
      this.context.standby.become(command, marker, this.log.path) ?? (await this.#fork(command, marker));
    const child = { pid, start, instance, generation, logOffset, aspects: () => aspectsOf(launch) };
    this.#handle = handle.once('exit', (code, killedBy) => this.#exited(child, code, killedBy));
    this.#hold(child);
    return { pid, generation };
  }

  /** Takes on a child that another process started. */
  adopt(child: Child): void {
    this.#watch = this.context.host.table.watch(child);
    this.#hold(child);
  }

  /** Notes that another process may have started a child here, or left the remains of one. */
  suspect(leader: Identity | null): void {
    this.#empty = false;
    if (leader) this.#remains = { pid: leader.pid, start: leader.start, watched: false };
  }

  /** Looks whether an adopted child is still there. */
  poll(): void {
    if (this.child && this.#watch?.alive() === false) this.#exited(this.child, null, null);
  }

  /** Ends the child and its tree, or joins an ending under way. Null means that there is nothing to wait for. */
  empty(): Promise<void> | null {
    if (this.#ending) return this.#ending.done;
    if (this.#empty) return null;
    const tree = this.tree();
    const finish = (gone: boolean): void => {
      const leader = this.child ?? this.#remains;
      this.#ending = this.#remains = null;
      this.#empty = gone;
      if (!gone) this.suspect(leader);
      if (this.child) this.#release();
    };
    const done = tree.end(this.stop)?.then(
      () => finish(true),
      (error: unknown) => {
        finish(false);
        throw error;
      },
    );
    if (done) this.#ending = { tree, done };
    else finish(true);
    return done ?? null;
  }

  /** Waits for an ending under way, however it turns out. */
  async settled(): Promise<void> {
    await this.#ending?.done.catch(() => undefined);
  }

  /** Begins to end what a dead child left behind. */
  sweep(): void {
    if (this.context.options.holdsLock?.() === false) return;
    const report = (error: unknown): void => {
      this.context.options.log.warn({ target: this.name, cause: messageOf(error) }, 'a dead child left processes');
    };
    try {
      this.empty()?.catch(report);
    } catch (error) {
      report(error);
    }
  }

  /** Brings the record into line with the slot. */
  save(): Promise<void> {
    if (this.context.options.holdsLock?.() === false) return Promise.resolve();
    return this.context.records.save(this.name, (): ChildRecord | null => {
      const { child, stop, paused } = this;
      return child && { ...child, aspects: child.aspects(), stop, paused };
    });
  }

  close(): void {
    this.#closed = true;
    this.#letGo();
  }

  async #fork(command: Command, marker: Omit<Marker, 'likelyPid'>): Promise<Spawned> {
    const { host, standby, warn } = this.context;
    const output = this.log.openForAppend((error) => {
      warn('cannot open a log file, so the output of children is discarded', this.name, error);
    });
    try {
      const spawned = await spawnMarked(host, command, marker, output);
      if (output !== 'ignore') standby.learn(command, this.log.path);
      return spawned;
    } finally {
      if (output !== 'ignore') closeSync(output);
    }
  }

  #hold(child: Child): void {
    this.child = child;
    this.generation = child.generation;
    this.#remains = null;
    this.#empty = false;
    void this.save();
  }

  #release(): void {
    this.child = null;
    this.paused = false;
    this.#letGo();
    void this.save();
  }

  #letGo(): void {
    this.#handle?.unref();
    this.#watch?.close();
    this.#handle = this.#watch = null;
  }

  #exited(child: Child, code: number | null, signal: string | null): void {
    if (this.child !== child || this.#closed) return;
    if (this.#ending) {
      this.#ending.tree.nudge();
      return;
    }
    const logEnd = this.log.end();
    this.#remains = { pid: child.pid, start: child.start, watched: true };
    this.#release();
    try {
      this.context.options.onExit(this.name, { code, signal, output: () => this.log.tail(child.logOffset, logEnd) });
    } finally {
      // A restart from within the call has already dealt with the remains.
      if (this.#hasRemains()) this.sweep();
    }
  }

  #hasRemains(): boolean {
    return this.#remains !== null;
  }
}
