import type { RungDefinition } from '../../daemon/rungs.js';

export default {
  config: () => import('./config.js'),
  serves: (name) => name === 'proxy',
  create: async (_, { stateDir }) => (await import('./actuator.js')).createProxyActuator({ stateDir }),
} satisfies RungDefinition;
