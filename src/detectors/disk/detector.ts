import { statfs } from 'node:fs/promises';
import type { Target } from '../../contracts/settings.js';
import { DISK_SKILL, type DiskSettings } from '../../contracts/skill.js';
import type { Verdict } from '../../contracts/words.js';
import type { Detector, DetectorContext, Finding, Question } from '../../daemon/detector.js';
import { usedPercent } from '../../sys/disk-use.js';
import { messageOf } from '../../text/errors.js';

interface Watch {
  readonly target: string;
  readonly disk: DiskSettings;
  readonly timer: NodeJS.Timeout;
  reading: { readonly percent: number; readonly at: number } | null;
  /** A filesystem that hangs must not use up the threads, so it is asked one question at a time. */
  measuring: boolean;
  reported: boolean;
  trouble: string | null;
}

function problemOf(target: string): Pick<Finding, 'target' | 'class' | 'key' | 'title'> {
  return { target, class: 'contention', key: 'disk', title: `The disk of ${target} is filling up` };
}

/** Reports a filesystem whose use has reached its threshold, and says when it is under it again. */
export class DiskDetector implements Detector {
  private watches = new Map<string, Watch>();

  constructor(
    private readonly context: DetectorContext,
    /** The targets with an open incident of this detector's. */
    private readonly alarmed: () => readonly string[],
  ) {}

  configure(targets: readonly Target[]): void {
    this.close();
    for (const { name: target, disk } of targets) {
      if (!disk) continue;
      const timer = setInterval(() => void this.look(watch), disk.everyMs);
      // It may have been reported before a reload or a restart, so the first reading under the threshold is worth saying.
      const watch: Watch = { target, disk, timer, reading: null, measuring: false, reported: true, trouble: null };
      this.watches.set(target, watch);
      void this.look(watch);
    }
    // Nothing else would ever close the incident of a disk that has left the configuration.
    for (const target of this.alarmed().filter((name) => !this.watches.has(name))) {
      const summary = 'its disk is no longer watched';
      this.context.report({ ...problemOf(target), status: 'cleared', final: true, summary, lines: [] });
    }
  }

  /** Answers from the last reading, and takes a new one for the next time that it is asked. */
  observe({ target, actedAt }: Question): Verdict {
    const watch = this.watches.get(target);
    if (!watch) return 'unknown';
    const { reading, disk } = watch;
    void this.measure(watch);
    if (!reading || reading.at < (actedAt ?? 0)) return 'unknown';
    return reading.percent < disk.thresholdPercent ? 'healthy' : 'unhealthy';
  }

  describe(target: string): Readonly<Record<string, unknown>> | undefined {
    const watch = this.watches.get(target);
    if (!watch) return undefined;
    const { disk, reading, trouble } = watch;
    return { path: disk.path, usedPercent: reading?.percent ?? null, thresholdPercent: disk.thresholdPercent, trouble };
  }

  close(): void {
    for (const { timer } of this.watches.values()) clearInterval(timer);
    this.watches = new Map();
  }

  private async measure(watch: Watch): Promise<number | null> {
    if (watch.measuring) return null;
    watch.measuring = true;
    const at = this.context.now();
    try {
      watch.reading = { percent: usedPercent(await statfs(watch.disk.path)), at };
      watch.trouble = null;
    } catch (error) {
      const trouble = messageOf(error);
      if (trouble !== watch.trouble)
        this.context.log.warn({ target: watch.target }, `cannot measure the disk of ${watch.target}: ${trouble}`);
      watch.reading = null;
      watch.trouble = trouble;
    }
    watch.measuring = false;
    return watch.reading?.percent ?? null;
  }

  private async look(watch: Watch): Promise<void> {
    const { target, disk } = watch;
    const percent = await this.measure(watch);
    if (percent === null || this.watches.get(target) !== watch) return;
    const full = percent >= disk.thresholdPercent;
    if (!full && !watch.reported) return;
    watch.reported = full;
    this.context.report({
      ...problemOf(target),
      status: full ? 'firing' : 'cleared',
      summary: `${disk.path} is ${full ? 'at or over' : 'under'} its threshold of ${disk.thresholdPercent}%`,
      lines: [`${percent}% used`],
      route: disk.clean.length > 0 ? [DISK_SKILL, 'page'] : ['page'],
    });
  }
}
