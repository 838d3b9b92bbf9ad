import type { RungDefinition } from '../../daemon/rungs.js';

export default {
  serves: (name) => name === 'proxy',
  create: async (_, { stateDir }) => (await import('./actuator.js')).createProxyActuator({ stateDir }),
} satisfies RungDefinition;
