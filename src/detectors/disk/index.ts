import { OWN_SOURCES } from '../../contracts/words.js';
import type { DetectorDefinition } from '../../daemon/detector.js';

export default {
  source: OWN_SOURCES.disk,
  label: 'disk',
  isNeeded: ({ skills }, { alarmed }) => skills.disks.size > 0 || alarmed().length > 0,
  async create(context, { settings, alarmed }) {
    const { DiskDetector } = await import('./detector.js');
    return new DiskDetector(context, () => settings().skills.disks, alarmed);
  },
} satisfies DetectorDefinition;
