import type { DetectorDefinition } from '../daemon/detector.js';

const modules = await Promise.all([
  import('../detectors/routes/index.js'),
  import('../detectors/jobs/index.js'),
  import('../detectors/drift/index.js'),
  import('../detectors/disk/index.js'),
  import('../detectors/memory/index.js'),
  import('../detectors/frozen/index.js'),
]);

export const DETECTORS: readonly DetectorDefinition[] = modules.map((module) => module.default);
