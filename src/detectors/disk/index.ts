import { OWN_SOURCES } from '../../contracts/words.js';
import type { DetectorDefinition } from '../../daemon/detector.js';

export default {
  source: OWN_SOURCES.disk,
  label: 'disk',
  config: () => import('./config.js'),
  isNeeded: ({ targets }, { alarmed }) => [...targets.values()].some(({ disk }) => disk) || alarmed().length > 0,
  create: async (context, { alarmed }) => new (await import('./detector.js')).DiskDetector(context, alarmed),
} satisfies DetectorDefinition;
