import { readFile } from 'node:fs/promises';
import type { Target } from '../../contracts/settings.js';
import type { Usage } from '../../contracts/supervisor.js';
import type { Verdict } from '../../contracts/words.js';
import type { Detector, DetectorContext, Finding, Question, TargetQueries } from '../../daemon/detector.js';
import { formatBytes } from '../../text/bytes.js';
import { formatDuration } from '../../text/duration.js';

const LOOK_EVERY_MS = 2000;
/** The readings that show the growth are spread over the instance's life. */
const READINGS_KEPT = 8;

interface Reading {
  readonly at: number;
  readonly bytes: number;
}

interface Watch {
  readonly target: string;
  limitBytes: number;
  instance: string | null;
  readings: Reading[];
  measuring: boolean;
  over: boolean;
}

function problemOf(target: string): Pick<Finding, 'target' | 'class' | 'key' | 'title'> {
  return { target, class: 'crash', key: 'memory', title: `${target} uses more memory than it may` };
}

/** Pages that forked workers share count once, which takes a walk of their page tables. */
async function exactBytes({ pids, memoryBytes }: Usage): Promise<number> {
  if (pids.length === 1) return memoryBytes;
  let kib = 0;
  for (const pid of pids) {
    const text = await readFile(`/proc/${pid}/smaps_rollup`, 'latin1').catch(() => '');
    const share = /^Pss:\s+(\d+)/m.exec(text) ?? /^VmRSS:\s+(\d+)/m.exec(await readStatus(pid));
    kib += Number(share?.[1] ?? 0);
  }
  return Math.min(memoryBytes, kib * 1024);
}

const readStatus = (pid: number): Promise<string> => readFile(`/proc/${pid}/status`, 'latin1').catch(() => '');

/** Keeps the first and the last, and drops the one whose neighbours are closest. */
function thinned(readings: Reading[]): Reading[] {
  if (readings.length <= READINGS_KEPT) return readings;
  const gaps = readings.map((_, at) => (readings[at + 1]?.at ?? Infinity) - (readings[at - 1]?.at ?? -Infinity));
  return readings.toSpliced(gaps.indexOf(Math.min(...gaps)), 1);
}

/** Reports a tree that is over its `process.maxMemory`, with how it grew. */
export class MemoryDetector implements Detector {
  private watches = new Map<string, Watch>();
  private readonly timer = setInterval(() => {
    for (const watch of this.watches.values()) void this.look(watch);
  }, LOOK_EVERY_MS).unref();

  constructor(
    private readonly context: DetectorContext,
    private readonly queries: Pick<TargetQueries, 'alarmed' | 'usage'>,
  ) {}

  configure(targets: readonly Target[]): void {
    const before = this.watches;
    this.watches = new Map();
    for (const { name: target, process } of targets) {
      const limitBytes = process?.maxMemoryBytes;
      if (limitBytes === undefined) continue;
      const fresh = { target, instance: null, readings: [], measuring: false, over: false };
      this.watches.set(target, Object.assign(before.get(target) ?? fresh, { limitBytes }));
    }
    // Nothing else would ever close the incident of a limit that has left the configuration.
    for (const target of this.queries.alarmed().filter((name) => !this.watches.has(name))) {
      const summary = 'its memory is no longer limited';
      this.context.report({ ...problemOf(target), status: 'cleared', final: true, summary, lines: [] });
    }
  }

  /** Answers from the last reading, and takes a new one for the next time that it is asked. */
  observe({ target, actedAt }: Question): Verdict {
    const watch = this.watches.get(target);
    const last = watch?.readings.at(-1);
    if (watch) void this.look(watch);
    if (!watch || !last || last.at < (actedAt ?? 0)) return 'unknown';
    return last.bytes > watch.limitBytes ? 'unhealthy' : 'healthy';
  }

  close(): Promise<void> {
    clearInterval(this.timer);
    return Promise.resolve();
  }

  private async look(watch: Watch): Promise<void> {
    const { target, limitBytes } = watch;
    if (watch.measuring || !this.context.isObservable(target)) return;
    watch.measuring = true;
    const at = this.context.now();
    const usage = await this.queries.usage(target);
    const bytes = usage && (usage.memoryBytes > limitBytes ? await exactBytes(usage) : usage.memoryBytes);
    watch.measuring = false;
    if (!usage || bytes === null || !this.context.isObservable(target)) return;
    if (usage.instance !== watch.instance)
      Object.assign(watch, { instance: usage.instance, readings: [], over: false });
    watch.readings = thinned([...watch.readings, { at, bytes }]);

    const isNews = bytes > limitBytes && !watch.over;
    watch.over = bytes > limitBytes;
    if (!isNews) return;
    const { length } = usage.pids;
    const when = (reading: Reading): string =>
      reading.at === at ? 'now' : `${formatDuration(at - reading.at)} earlier`;
    this.context.report({
      ...problemOf(target),
      status: 'firing',
      summary: `${length === 1 ? 'its process uses' : `its ${length} processes use`} ${formatBytes(bytes)}, over the maxMemory of ${formatBytes(limitBytes)}`,
      lines: watch.readings.map((reading) => `${formatBytes(reading.bytes)} ${when(reading)}`),
      route: ['restart'],
    });
  }
}
