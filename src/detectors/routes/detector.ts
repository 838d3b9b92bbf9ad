import type { Detector } from '../../daemon/detector.js';
import { sourcesOf, TargetTraffic, type WatchContext } from './target-traffic.js';

/** Finds failing routes, and targets that fail everywhere, in access logs and in what the front proxy records. */
export function createRouteDetector(context: WatchContext): Detector {
  const watches = new Map<string, TargetTraffic>();
  const removals = new Set<Promise<void>>();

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
        else watches.set(target.name, new TargetTraffic(target, context));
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
