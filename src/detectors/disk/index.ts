import { OWN_SOURCES } from '../../contracts/words.js';
import type { DetectorDefinition } from '../../daemon/detector.js';

export default {
  source: OWN_SOURCES.disk,
  label: 'disk',
  config: () => import('./config.js'),
  isNeeded: ({ targets }, { alarmed }) => [...targets.values()].some(({ disk }) => disk) || alarmed().length > 0,
  async create(context, { alarmed }) {
    const { DiskDetector } = await import('./detector.js');
    return new DiskDetector(context, alarmed);
  },
} satisfies DetectorDefinition;
