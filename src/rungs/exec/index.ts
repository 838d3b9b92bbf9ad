import type { RungDefinition } from '../../daemon/rungs.js';

export default {
  config: () => import('./config.js'),
  serves: (name) => name === 'exec',
  create: async (_, { stateDir }, { log }) => (await import('./actuator.js')).createExecActuator({ stateDir, log }),
} satisfies RungDefinition;
