import { OWN_SOURCES } from '../../contracts/words.js';
import type { DetectorDefinition } from '../../daemon/detector.js';

export default {
  source: OWN_SOURCES.jobs,
  label: 'job',
  config: () => import('./config.js'),
  isNeeded: ({ targets }) => [...targets.values()].some(({ job }) => job),
  create: async (context, { keepsChildren }) => new (await import('./detector.js')).JobDetector(context, keepsChildren),
} satisfies DetectorDefinition;
