import type { DetectorContext } from '../../daemon/detector.js';
import { formatDuration } from '../../text/duration.js';
import { messageOf } from '../../text/errors.js';
import type { JobSettings } from './config.js';
import type { JobLedger, Running } from './ledger.js';
import { KILL_AFTER_MS, type JobRun, type RunStart } from './run.js';

const SHELL_CODES: Readonly<Record<number, string>> = { 126: ' (not executable)', 127: ' (command not found)' };

export type Tail = (path: string, offset: number) => string[];

export interface JobParts {
  readonly context: DetectorContext;
  readonly run: JobRun;
  readonly tail: Tail;
}

/** Takes each run of a job from its start, past its time limit if need be, to a result in the ledger. */
export class JobRunner {
  constructor(
    private readonly name: string,
    private readonly settings: JobSettings,
    private readonly ledger: JobLedger,
    private readonly parts: JobParts,
  ) {}

  /** Takes over a run that an earlier daemon began and died before it could store. */
  adopt(): RunStart | null {
    const { run } = this.parts;
    const found = run.latest();
    const { startedAt, schedule } = this.ledger.record;
    if (!found || found.startedAt === startedAt || (schedule === '' && !run.isRunning())) return null;
    this.ledger.save({ running: found, startedAt: found.startedAt });
    return found;
  }

  start(onEnd: () => void): void {
    const { name, ledger } = this;
    const { context, run } = this.parts;
    if (ledger.record.running) {
      context.log.warn({ target: name }, `${name} is still running, so the run due now is skipped`);
      return;
    }
    try {
      const running = run.start(this.settings, context.now(), onEnd);
      ledger.save({ running, startedAt: running.startedAt });
      context.log.info({ target: name }, `${name} began a run`);
    } catch (error) {
      ledger.ended(false, `it could not be started: ${messageOf(error)}`);
    }
  }

  follow(): void {
    const { running } = this.ledger.record;
    if (!running) return;
    const { run, context } = this.parts;
    const now = context.now();
    const overdue = now - (running.warnedAt ?? Infinity) >= KILL_AFTER_MS;
    // A run that cannot be seen is taken to go on, but not beyond its limit.
    if (!(run.isRunning() ?? !overdue)) {
      this.conclude(running);
      return;
    }
    if (overdue) run.signal('SIGKILL');
    if (running.warnedAt === undefined && now - running.startedAt >= this.settings.timeoutMs) {
      run.signal('SIGTERM');
      this.ledger.save({ running: { ...running, warnedAt: now } });
    }
    run.trimLog();
  }

  /** A run in progress is ended, and is neither a success nor a failure. */
  abandon(): Promise<void> {
    if (!this.ledger.record.running || !this.parts.run.isRunning()) return Promise.resolve();
    this.ledger.save({ running: null });
    return this.parts.run.end();
  }

  private conclude({ warnedAt, logOffset }: Running): void {
    const code = this.parts.run.exitCode();
    const ending = code === null ? 'it ended with no status' : `it exited with code ${code}${SHELL_CODES[code] ?? ''}`;
    const late = warnedAt !== undefined;
    const detail = late ? `it ran past its time limit of ${formatDuration(this.settings.timeoutMs)}` : ending;
    const ok = code === 0 && !late;
    this.ledger.save({ running: null });
    this.ledger.ended(ok, detail, ok ? [] : this.output(logOffset));
  }

  private output(offset: number): string[] {
    try {
      return this.parts.tail(this.parts.run.logPath, offset);
    } catch (error) {
      return [`its output cannot be read: ${messageOf(error)}`];
    }
  }
}
