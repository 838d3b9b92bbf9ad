import { OWN_SOURCES } from '../../contracts/words.js';
import type { DetectorDefinition } from '../../daemon/detector.js';

export default {
  source: OWN_SOURCES.jobs,
  label: 'job',
  config: () => import('./config.js'),
  isNeeded: ({ targets }) => [...targets.values()].some(({ job }) => job),
  async create(context, { keepsChildren }) {
    const [{ JobDetector }, { LogFile }] = await Promise.all([
      import('./detector.js'),
      import('../../sys/logs/log-file.js'),
    ]);
    const tail = (path: string, offset: number): string[] => {
      const file = new LogFile(path);
      return file.tail(offset, file.end());
    };
    return new JobDetector(context, { tail, keepsChildren });
  },
} satisfies DetectorDefinition;
