// An actuator as a user would write one: it imports nothing from remedyd. Its controller is a folder, in which
// <target>.starts lists the starts, <target>.dead says that it is down, and <target>.fault names how a call fails.
import { appendFileSync, existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';

export default function createActuator({ options: { folder } }) {
  const file = (target, kind) => join(folder, `${target.name}.${kind}`);
  return {
    capabilities: (target) => target.options.can,
    observe: async (target) => ({ state: existsSync(file(target, 'dead')) ? 'dead' : 'running' }),
    logs: async (target) => [`the last words of ${target.name}`],
    undo: async () => undefined,
    close: async () => writeFileSync(join(folder, 'closed'), 'yes'),
    async act({ action, target }, signal) {
      signal.throwIfAborted();
      const fault = existsSync(file(target, 'fault')) && readFileSync(file(target, 'fault'), 'utf8');
      if (fault === 'hang') {
        writeFileSync(file(target, 'hung'), 'yes');
        await delay(600_000, undefined, { signal });
      }
      if (fault === 'bug') throw new TypeError('a bug in the module');
      if (fault) throw Object.assign(new Error(`the controller says ${fault}`), { kind: fault });
      appendFileSync(file(target, 'starts'), '1\n');
      rmSync(file(target, 'dead'), { force: true });
      return { detail: `${action} of ${JSON.stringify(target)}` };
    },
  };
}
