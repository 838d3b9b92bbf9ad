import type { RungDefinition } from '../../daemon/rungs.js';

export default {
  config: () => import('./config.js'),
  serves: (name) => name === 'controller',
  create: async (_, __, { bus, log }) => (await import('./actuator.js')).createControllerActuator({ bus, log }),
} satisfies RungDefinition;
