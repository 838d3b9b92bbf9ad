import { readFile } from 'node:fs/promises';
import type { Target } from '../../contracts/settings.js';
import type { Supervisor } from '../../contracts/supervisor.js';
import type { ControllerObserver } from '../../daemon/controller-observer.js';
import type { CoreParts } from '../../daemon/loop.js';
import type { OutsideCause } from '../../engine/state.js';
import { outsideCausesIn, upstreamCause } from './outside-cause.js';

/** Where it is not known when a line was written, only the last few can be taken to be about the present. */
const LATEST_LINES = 3;

/** Offsets in a child's log. */
interface Marks {
  /** Where its probe began to pass, where it passed last, and where it passed the time before. */
  readonly wellFrom: number;
  readonly lastPass: number;
  readonly passBefore: number;
  /** How far it has been read since the probe began to fail. */
  readonly readTo: number | null;
}

export interface CauseReaderParts extends Pick<CoreParts, 'loop' | 'redactor'> {
  readonly supervisor: Supervisor;
  readonly controllers: ControllerObserver;
}

/** Reads a failing target's output for a cause outside it, and tells the engine before that decides on a restart. */
export class CauseReader {
  private readonly marks = new Map<string, Marks>();
  private readonly lastFetched = new Map<string, string>();

  constructor(private readonly parts: CauseReaderParts) {}

  probePassed(name: string): void {
    this.lastFetched.delete(name);
    const end = this.parts.supervisor.output(name)?.end;
    if (end === undefined) return;
    const before = this.marks.get(name);
    const stillWell = before?.readTo === null ? before : { wellFrom: end, lastPass: end };
    this.marks.set(name, { wellFrom: stillWell.wellFrom, passBefore: stillWell.lastPass, lastPass: end, readTo: null });
  }

  /** Each exit speaks for itself, so it also withdraws what an earlier one showed. */
  exited(name: string, lines: readonly string[]): void {
    const target = this.parts.loop.targets.get(name);
    this.marks.delete(name);
    if (target) this.tell(name, outsideCausesIn(lines, target)[0] ?? null);
  }

  async answeredWithError(target: Target): Promise<void> {
    const cause = target.process ? this.readLog(target) : await this.fetchLog(target);
    if (cause) this.tell(target.name, cause);
  }

  async failsEverywhere(target: Target): Promise<void> {
    const { loop, supervisor } = this.parts;
    const pid = supervisor.pid(target.name) ?? loop.state.runtimes.get(target.name)?.seen?.pid;
    const program = pid ? await readFile(`/proc/${pid}/comm`, 'utf8').catch(() => null) : null;
    const cause = upstreamCause(target, program, loop.targets);
    if (cause) this.tell(target.name, cause);
    else await this.answeredWithError(target);
  }

  private readLog(target: Target): OutsideCause | undefined {
    const { supervisor, redactor } = this.parts;
    const output = supervisor.output(target.name);
    if (!output) return undefined;
    const { end } = output;
    const causesIn = (lines: readonly string[]): OutsideCause[] =>
      outsideCausesIn(
        lines.map((line) => redactor.clean(line)),
        target,
      );
    const marks = this.marks.get(target.name);
    this.marks.set(target.name, { wellFrom: end, passBefore: end, lastPass: end, ...marks, readTo: end });
    if (!marks) return causesIn(output.tail(0, end).slice(-LATEST_LINES))[0];
    // What it also complained of while it was well, such as a metrics collector that is away, explains nothing.
    const usual = causesIn(output.tail(marks.wellFrom, marks.passBefore)).map(({ advice }) => advice);
    return causesIn(output.tail(marks.readTo ?? marks.passBefore, end)).find(({ advice }) => !usual.includes(advice));
  }

  private async fetchLog(target: Target): Promise<OutsideCause | undefined> {
    const lines = (await this.parts.controllers.logs(target))?.lines ?? [];
    const text = lines.join('\n');
    if (this.lastFetched.get(target.name) === text) return undefined;
    this.lastFetched.set(target.name, text);
    return outsideCausesIn(lines.slice(-LATEST_LINES), target)[0];
  }

  private tell(target: string, cause: OutsideCause | null): void {
    this.parts.loop.dispatch({ kind: 'cause-found', target, cause });
  }
}
