import { OWN_SOURCES } from '../../contracts/words.js';
import type { DetectorDefinition } from '../../daemon/detector.js';

export default {
  source: OWN_SOURCES.memory,
  isNeeded: ({ targets }, { alarmed }) =>
    [...targets.values()].some(({ process }) => process?.maxMemoryBytes) || alarmed().length > 0,
  async create(context, queries) {
    const { MemoryDetector } = await import('./detector.js');
    return new MemoryDetector(context, queries);
  },
} satisfies DetectorDefinition;
