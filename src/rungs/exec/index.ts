import type { RungDefinition } from '../../daemon/rungs.js';

export default {
  config: () => import('./config.js'),
  serves: (name) => name === 'exec',
  create: async (_, { stateDir }, { log }) => new (await import('./actuator.js')).ExecActuator(stateDir, log),
} satisfies RungDefinition;
