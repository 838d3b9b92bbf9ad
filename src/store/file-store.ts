import type { Log } from '../contracts/log.js';
import { acquireLock, LockHeldError, type Lock } from '../sys/lock.js';
import { SerialTask } from '../sys/serial-task.js';
import { messageOf } from '../text/errors.js';
import type { Checkpoints } from './checkpoints.js';
import { makeFolder, prepareStateFolder } from './files.js';
import type { JournalWriter, WriterParts } from './writer.js';

const RETRY_AFTER_FAILURE_MS = 1000;

/** Records by table and key. A record is plain JSON and is replaced, never changed in place. */
export type Tables<Schema> = { readonly [Name in keyof Schema]: ReadonlyMap<string, Schema[Name]> };

export type LockChange = { readonly kind: 'retaken' } | { readonly kind: 'lost'; readonly why: string };

export interface StoreOwner {
  /** The state folder. */
  readonly dir: string;
  readonly log: Log;
  /** Told of changes to `failure` between opening and closing, in a later turn of the event loop. */
  readonly onFailureChange: (failure: string | null) => void;
  /** The lock had gone from the folder. It was taken again, or another daemon has it and nothing more is written. */
  readonly onLockChange?: (change: LockChange) => void;
}

type StoreParts = StoreOwner & WriterParts & { readonly writer: JournalWriter; readonly checkpoints: Checkpoints };

/** Decides when to write, sync, retry and take a snapshot. */
export class FileStore<Schema extends Record<keyof Schema, object>> {
  /** The live state, in order of first insertion, changes that are not yet written included. */
  readonly tables: Tables<Schema>;
  /** Names this line of state. It changes when state was lost, so that ids made from it are never used twice. */
  readonly epoch: string;
  readonly #flushes = new SerialTask(() => this.#flush());
  readonly #checkpoints = new SerialTask((): Promise<void> => this.#checkpoint());
  readonly #resumes = new SerialTask((): Promise<void> => this.#resume());
  #phase: 'opening' | 'open' | 'closing' = 'opening';
  #failure: string | null = null;
  #retryTimer: NodeJS.Timeout | undefined;
  #closed: Promise<void> | undefined;

  constructor(
    private readonly parts: StoreParts,
    private lock: Lock,
  ) {
    this.tables = parts.live.view as unknown as Tables<Schema>;
    this.epoch = parts.writer.epoch;
  }

  /** Why some earlier state could not be read back, until `clearDamage`; null when all of it was. */
  get damage(): string | null {
    return this.parts.writer.damage;
  }

  /** Why changes cannot be written at present; null when they can. */
  get failure(): string | null {
    return this.#failure;
  }

  async start(): Promise<void> {
    await this.#resumes.run();
    await this.#checkpoints.idle();
    this.#phase = 'open';
  }

  /** Milliseconds on a clock that ignores the wall clock, never goes back, and goes on across restarts and reboots. */
  now(): number {
    return this.parts.clock.now();
  }

  /** Changes a record in memory; null deletes it. */
  set<Name extends keyof Schema & string>(table: Name, key: string, record: Schema[Name] | null): void {
    this.parts.live.set(table, key, record);
  }

  /** Appends all changes since the last write as one atomic entry, which survives a kill -9. False if it failed. */
  write(): boolean {
    if (this.#phase === 'closing' || !this.#append('if-changed')) return false;
    const { checkpoints, journal } = this.parts;
    if (checkpoints.isDue(journal)) setImmediate(() => this.#checkpointIfDue());
    return true;
  }

  /** Writes, and resolves true once all changes so far would survive a power cut. It never rejects. */
  async sync(): Promise<boolean> {
    const written = this.write();
    // A caller whose write failed waits its turn too, so that answers come in the order of the calls.
    return (await this.#flushes.run()) && written;
  }

  /** Says that the changes made so far answer `damage`. Until they are written, the next start reports it again. */
  clearDamage(): void {
    this.parts.writer.damage = null;
  }

  /**
   * Whether other daemons are still kept out. They are not once the folder has been removed or moved. The next `sync`
   * then locks it again and writes the state anew, or finds that another daemon was first.
   */
  isLocked(): boolean {
    return this.lock.isInPlace();
  }

  /** Syncs, writes a snapshot and gives up the lock. */
  close(): Promise<void> {
    return (this.#closed ??= this.#close());
  }

  async #close(): Promise<void> {
    this.#phase = 'closing';
    clearTimeout(this.#retryTimer);
    await this.#resumes.idle();
    await this.#checkpoints.idle();
    await this.#flushes.idle();
    if (this.#failure !== null) await this.#resumes.run();
    if (this.#append('always')) await this.#checkpoints.run();
    await this.#flushes.run();
    this.parts.journal.close();
    this.lock.release();
  }

  /** While writing fails only the retry touches the journal, so that callers never pay for a growing backlog. */
  #append(when: 'always' | 'if-changed'): boolean {
    const { writer } = this.parts;
    try {
      if (this.#failure === null) writer.append(when);
      else if (this.isLocked()) writer.flagPending();
    } catch (error) {
      this.#fail(error);
    }
    return this.#failure === null;
  }

  async #flush(): Promise<boolean> {
    try {
      if (this.isLocked()) return await this.parts.writer.flush(() => this.isLocked());
      if (this.#phase !== 'closing') await this.#lockAgain();
    } catch (error) {
      this.#fail(error);
    }
    return false;
  }

  /** Whoever locks the folder first has it. Until that is settled, no file in it is touched. */
  async #lockAgain(): Promise<void> {
    const { dir, writer, log, onLockChange } = this.parts;
    this.#setFailure(this.#failure ?? `the state folder ${dir}, or its lock, was removed`);
    writer.forgetJournal();
    try {
      makeFolder(dir);
      prepareStateFolder(dir);
      const lock = await acquireLock(dir);
      this.lock.release();
      this.lock = lock;
    } catch (error) {
      if (!(error instanceof LockHeldError)) throw error;
      this.#phase = 'closing';
      onLockChange?.({ kind: 'lost', why: error.message });
      return;
    }
    log.warn({}, `the state folder ${dir} is locked again, and the state is written anew from memory`);
    onLockChange?.({ kind: 'retaken' });
    void this.#resumes.run();
  }

  /** Gets the journal going, at the start and after a failure. */
  async #resume(): Promise<void> {
    const { writer, mark } = this.parts;
    try {
      // This closes the descriptor that a failed attempt left behind.
      await this.#flushes.run();
      if (!this.isLocked()) return;
      writer.begin();
      if (!(await this.#flushes.run())) return;
      writer.append('if-changed');
      mark.clearUnwritten();
    } catch (error) {
      this.#fail(error);
      return;
    }
    clearTimeout(this.#retryTimer);
    this.#setFailure(null);
    if (this.#phase !== 'closing') void this.#checkpoints.run();
  }

  #checkpointIfDue(): void {
    if (this.#phase === 'open' && this.parts.checkpoints.isDue(this.parts.journal)) void this.#checkpoints.run();
  }

  async #checkpoint(): Promise<void> {
    const { writer, checkpoints, journal } = this.parts;
    if (this.#failure !== null || !this.isLocked()) return;
    try {
      const snapshot = writer.cut(this.#phase === 'closing');
      if (await this.#flushes.run()) await checkpoints.save(snapshot, journal);
    } catch (error) {
      this.#fail(error);
    }
  }

  #fail(error: unknown): void {
    if (this.isLocked()) this.parts.writer.flagPending();
    this.#setFailure(this.#failure ?? messageOf(error));
    clearTimeout(this.#retryTimer);
    if (this.#phase === 'closing') return;
    this.#retryTimer = setTimeout(() => void this.#resumes.run(), RETRY_AFTER_FAILURE_MS).unref();
  }

  #setFailure(failure: string | null): void {
    if (failure === this.#failure) return;
    this.#failure = failure;
    const { log, onFailureChange } = this.parts;
    if (failure === null) log.info({}, 'state can be written again');
    else log.error({ error: failure }, 'state cannot be written; changes are kept in memory until it can');
    if (this.#phase !== 'open') return;
    setImmediate(() => {
      if (this.#phase === 'open') onFailureChange(failure);
    });
  }
}
