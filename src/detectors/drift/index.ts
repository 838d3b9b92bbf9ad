import { OWN_SOURCES } from '../../contracts/words.js';
import type { DetectorDefinition } from '../../daemon/detector.js';
import { DriftDetector, watchesDrift } from './detector.js';

export default {
  source: OWN_SOURCES.drift,
  config: () => import('./config.js'),
  isNeeded: ({ targets }) => [...targets.values()].some(watchesDrift),
  create(context, { awaitsTrial, drift }) {
    // A file that differs may be just what keeps a child from starting.
    const isObservable = (name: string): boolean => context.isObservable(name) || awaitsTrial(name);
    return Promise.resolve(new DriftDetector({ ...context, isObservable }, drift));
  },
} satisfies DetectorDefinition;
