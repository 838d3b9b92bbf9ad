import type { Drift } from '../../contracts/observation.js';
import type { Target } from '../../contracts/settings.js';
import type { Verdict } from '../../contracts/words.js';
import type { Detector, DetectorContext, Finding } from '../../daemon/detector.js';
import { stampOf } from '../../sys/declared-files.js';
import { digest } from '../../text/digest.js';
import { messageOf } from '../../text/errors.js';
import { watchesDrift } from './index.js';

/** A live file that differs and never comes to rest is not half-written any more, after this many looks. */
const RESTLESS_LOOKS = 6;

export type Compare = (target: Target) => Promise<Drift | null>;

interface Watch {
  readonly target: Target;
  timer?: NodeJS.Timeout;
  /** The stamps of its files when they last matched. While those stay the same, nothing needs reading. */
  cleanAt: string | null;
  differing: { readonly declared: string; readonly seen: string; readonly looks: number } | null;
  reported: boolean;
  trouble: string | null;
}

/** It can drift while its declared files stay as they are. */
function driftsElsewhere({ docker, rungs }: Target): boolean {
  return !!docker || rungs.some(({ actuator, queries }) => actuator !== 'process' && queries?.includes('compare'));
}

async function stampsOf({ files }: Target): Promise<string> {
  return (await Promise.all(files.flatMap(({ path, from }) => [stampOf(path), stampOf(from)]))).join();
}

/** Compares what runs with what is declared, and reports a difference that has stayed the same for a whole interval. */
export class DriftDetector implements Detector {
  private watches = new Set<Watch>();

  constructor(
    private readonly context: DetectorContext,
    private readonly compare: Compare,
  ) {}

  configure(targets: readonly Target[]): void {
    for (const { timer } of this.watches) clearTimeout(timer);
    // It may have been reported before a reload or a restart, so the first match is worth saying.
    const fresh = { cleanAt: null, differing: null, reported: true, trouble: null };
    this.watches = new Set(targets.filter(watchesDrift).map((target) => ({ target, ...fresh })));
    for (const watch of this.watches) this.schedule(watch);
  }

  /** Every look at a drift incident makes a comparison of its own, which is fresher than ours. */
  observe(): Verdict {
    return 'unknown';
  }

  close(): void {
    this.configure([]);
  }

  private schedule(watch: Watch): void {
    const { name, driftEveryMs } = watch.target;
    const look = async (): Promise<void> => {
      try {
        await this.look(watch);
        watch.trouble = null;
      } catch (error) {
        const trouble = messageOf(error);
        if (trouble !== watch.trouble)
          this.context.log.warn({ target: name }, `cannot look for drift in ${name}: ${trouble}`);
        watch.trouble = trouble;
      }
      if (this.watches.has(watch)) this.schedule(watch);
    };
    watch.timer = setTimeout(() => void look(), driftEveryMs ?? 0);
  }

  private async look(watch: Watch): Promise<void> {
    const { target } = watch;
    const { differing } = watch;
    watch.differing = null;
    const stamps = await stampsOf(target);
    if (stamps === watch.cleanAt && !driftsElsewhere(target)) return;
    watch.cleanAt = null;
    const drift = this.context.isObservable(target.name) ? await this.compare(target) : null;
    const steady = stamps === (await stampsOf(target));
    if (!drift || !this.watches.has(watch) || !this.context.isObservable(target.name)) return;

    if (drift.differences.length === 0) {
      if (watch.reported) this.report(target, 'cleared', drift);
      Object.assign(watch, { cleanAt: stamps, reported: false });
      return;
    }
    // A declaration that is still changing is never deployed, however long that goes on.
    const looks = differing?.declared === drift.declared ? differing.looks + 1 : 1;
    const seen = digest([drift, stamps]);
    watch.differing = { declared: drift.declared, seen, looks };
    if (!(steady && seen === differing?.seen) && looks < RESTLESS_LOOKS) return;
    watch.reported = true;
    this.report(target, 'firing', drift);
  }

  private report({ name }: Target, status: Finding['status'], { differences }: Drift): void {
    const summary =
      status === 'firing' ? `differs from its declaration: ${differences.join(', ')}` : 'matches its declaration';
    this.context.report({
      target: name,
      class: 'config-drift',
      key: '',
      title: null,
      status,
      summary,
      lines: differences,
    });
  }
}
