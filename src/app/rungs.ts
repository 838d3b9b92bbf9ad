import type { RungDefinition } from '../daemon/rungs.js';

const modules = await Promise.all([
  import('../rungs/custom/index.js'),
  import('../rungs/proxy/index.js'),
  import('../rungs/controller/index.js'),
  import('../rungs/exec/index.js'),
  import('../rungs/docker/index.js'),
]);

export const RUNGS: readonly RungDefinition[] = modules.map((module) => module.default);
