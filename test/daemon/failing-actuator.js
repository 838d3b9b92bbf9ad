// An actuator whose restart throws an error with the fields that the target's options give.
export default () => ({
  capabilities: () => ['restart', 'redeploy'],
  observe: async () => ({ state: 'unknown' }),
  async act({ action, target }) {
    if (action === 'restart') throw Object.assign(new Error(), target.options);
  },
  undo: async () => undefined,
});
