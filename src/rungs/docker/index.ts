import type { RungDefinition } from '../../daemon/rungs.js';

export default {
  config: () => import('./config.js'),
  serves: (name) => name === 'docker',
  settingsOf: (_, { docker }) => docker,
  create: async (_, { docker, stateDir }, context) =>
    new (await import('./actuator.js')).DockerActuator({ ...context, settings: docker, stateDir }),
} satisfies RungDefinition;
