import { LogFile } from '../actuators/process/log-file.js';
import type { Log } from '../contracts/log.js';
import type { Target } from '../contracts/settings.js';
import { OWN_SOURCES, type Verdict } from '../contracts/words.js';
import { DriftDetector, watchesDrift } from '../detect/drift.js';
import type { JobDetector } from '../detect/jobs/detector.js';
import type { Assessment, Detector, DetectorContext, Finding, RequestRate } from '../detect/port.js';
import type { RouteDetector } from '../detect/routes/detector.js';
import { isObservable, isStarting } from '../engine/condition.js';
import type { Incident } from '../engine/state.js';
import { EVIDENCE_MAX_LINES, type Redactor } from '../text/redactor.js';
import type { Lookout } from './lookout.js';
import type { Loop } from './loop.js';
import type { DaemonStore } from './records.js';
import { Shelf } from './shelf.js';

export interface DetectorsParts {
  readonly stateDir: string;
  readonly loop: Loop;
  readonly store: DaemonStore;
  readonly lookout: Lookout;
  readonly redactor: Redactor;
  readonly log: Log;
  /** Why a target fails on all its routes. */
  classify(target: string): Promise<Assessment>;
  keepsChildren(): boolean;
}

/** The built-in sources of diagnoses. Each is loaded when a target first calls for it. */
export class Detectors {
  jobs: JobDetector | undefined;
  private routes: RouteDetector | undefined;
  private drift: Detector | undefined;
  private readonly added = new Map<string, Detector>();

  constructor(private readonly parts: DetectorsParts) {}

  /** Loads what `targets` need. Nothing runs until `configure`. */
  async prepare(targets: readonly Target[]): Promise<void> {
    const { lookout } = this.parts;
    if (!this.routes && targets.some(({ accessLogs, proxy }) => accessLogs.length > 0 || proxy)) {
      const { createRouteDetector } = await import('../detect/routes/detector.js');
      // The failures of an instance that is not listening yet are no outage.
      const context = { ...this.contextFor(OWN_SOURCES.routes), isObservable: (name: string) => this.isServing(name) };
      this.routes = createRouteDetector(context, {
        lastActionAt: (name) => this.lastActionAt(name),
        classify: (name) => this.parts.classify(name),
      });
    }
    if (!this.jobs && targets.some(({ job }) => job)) {
      const { JobDetector } = await import('../detect/jobs/detector.js');
      const tail = (path: string, offset: number): string[] => {
        const file = new LogFile(path);
        return file.tail(offset, file.end());
      };
      this.jobs = new JobDetector(this.contextFor(OWN_SOURCES.jobs), {
        tail,
        keepsChildren: () => this.parts.keepsChildren(),
      });
    }
    if (!this.drift && targets.some(watchesDrift)) {
      // A file that differs may be just what keeps a child from starting.
      const isObservable = (name: string): boolean => this.isObservable(name) || this.awaitsTrial(name);
      const context = { ...this.contextFor(OWN_SOURCES.drift), isObservable };
      this.drift = new DriftDetector(context, (target) => lookout.drift(target, undefined));
    }
  }

  /** Takes in a feature's detector, which is then configured, asked and closed with the others. */
  add(source: string, create: (context: DetectorContext) => Detector): void {
    this.added.set(source, create(this.contextFor(source)));
  }

  configure(targets: readonly Target[]): void {
    for (const [, detector] of this.loaded()) detector.configure(targets);
  }

  observe(source: string, { target, class: cause, key }: Incident): Verdict {
    const actedAt = this.lastActionAt(target);
    return new Map(this.loaded()).get(source)?.observe({ target, class: cause, key, actedAt }) ?? 'unknown';
  }

  requestRate(target: string): RequestRate | null {
    return this.routes?.requestRate(target) ?? null;
  }

  describe(target: string): Record<string, Readonly<Record<string, unknown>>> {
    const described = {
      routes: this.routes?.describe?.(target),
      job: this.jobs?.describe(target),
      disk: this.added.get(OWN_SOURCES.disk)?.describe?.(target),
    };
    return Object.fromEntries(Object.entries(described).flatMap(([name, facts]) => (facts ? [[name, facts]] : [])));
  }

  async close(): Promise<void> {
    await Promise.all(this.loaded().map(([, detector]) => detector.close()));
  }

  private lastActionAt(target: string): number | null {
    return this.parts.loop.state.targets.get(target)?.lastActionAt ?? null;
  }

  private isObservable(target: string): boolean {
    const { loop } = this.parts;
    return loop.life === 'running' && loop.ask(isObservable, target);
  }

  private awaitsTrial(target: string): boolean {
    const { life, state } = this.parts.loop;
    return life === 'running' && state.targets.get(target)?.run === 'down' && !state.vitals.get(target)?.operation;
  }

  private isServing(target: string): boolean {
    const config = this.parts.loop.targets.get(target);
    return !!config && this.isObservable(target) && !this.parts.loop.ask(isStarting, config);
  }

  private loaded(): [string, Detector][] {
    const all = { [OWN_SOURCES.routes]: this.routes, [OWN_SOURCES.jobs]: this.jobs, [OWN_SOURCES.drift]: this.drift };
    return [...Object.entries(all), ...this.added].filter(
      (entry): entry is [string, Detector] => entry[1] !== undefined,
    );
  }

  private contextFor(source: string): DetectorContext {
    const { stateDir, loop, store, log } = this.parts;
    return {
      stateDir,
      log,
      memory: new Shelf(store, loop, source),
      now: () => loop.now(),
      report: (finding) => this.report(source, finding),
      isObservable: (target) => this.isObservable(target),
    };
  }

  private report(source: string, { key, title, summary, lines, ...finding }: Finding): void {
    const { loop, redactor } = this.parts;
    const text = {
      key: redactor.clean(key),
      title: title === null ? undefined : redactor.clean(title),
      summary: redactor.clean(summary),
      lines: lines.slice(0, EVIDENCE_MAX_LINES).map((line) => redactor.clean(line)),
    };
    const report = { ...finding, ...text, source, diagnosisId: null, confidence: null, ageMs: 0, duplicate: false };
    loop.dispatch({ kind: 'diagnosed', report });
  }
}
