import type { RungDefinition } from '../../daemon/rungs.js';

export default {
  config: () => import('./config.js'),
  serves: (name, { actuators }) => actuators.has(name),
  settingsOf: (name, { actuators }) => actuators.get(name),
  async create(name, { actuators }, { log }) {
    const custom = actuators.get(name);
    if (!custom) throw new Error(`no actuator is named ${name}`);
    return (await import('./actuator.js')).loadCustomActuator(name, custom, log);
  },
} satisfies RungDefinition;
