import type { Assessment, Detector, DetectorContext, RequestRate } from '../../daemon/detector.js';
import { sourcesOf, TargetTraffic, type WatchContext } from './target-traffic.js';

export interface RouteDetector extends Detector {
  /** Null for a target of which no request has been seen. */
  requestRate(target: string): RequestRate | null;
}

export interface RouteDetectorOptions {
  readonly classify: (target: string) => Promise<Assessment>;
  /** Tells of an action that was over between two looks at `isObservable`. On the daemon's clock. */
  readonly lastActionAt?: (target: string) => number | null;
}

/** Finds failing routes, and targets that fail everywhere, in access logs and in what the front proxy records. */
export function createRouteDetector(context: DetectorContext, options: RouteDetectorOptions): RouteDetector {
  const watches = new Map<string, TargetTraffic>();
  const removals = new Set<Promise<void>>();
  const shared: WatchContext = {
    stateDir: context.stateDir,
    log: context.log,
    memory: context.memory,
    now: () => context.now(),
    report: (finding) => context.report(finding),
    isObservable: (target) => context.isObservable(target),
    classify: options.classify,
    lastActionAt: options.lastActionAt ?? (() => null),
  };

  return {
    configure(targets) {
      const watched = targets.filter((target) => sourcesOf(target, context.stateDir).length > 0);
      for (const [name, watch] of watches) {
        if (watched.some((target) => target.name === name)) continue;
        watches.delete(name);
        const removal = watch.remove().finally(() => removals.delete(removal));
        removals.add(removal);
      }
      for (const target of watched) {
        const known = watches.get(target.name);
        if (known) known.configure(target);
        else watches.set(target.name, new TargetTraffic(target, shared));
      }
    },
    observe: (question) => watches.get(question.target)?.observe(question) ?? 'unknown',
    describe: (target) => watches.get(target)?.describe(),
    requestRate: (target) => watches.get(target)?.traffic.rate.read(context.now()) ?? null,
    async close() {
      await Promise.all([...removals, ...[...watches.values()].map((watch) => watch.close())]);
    },
  };
}
