// An actuator that never finishes what `stuck` names, and whose timer would keep the process alive.
import { writeFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';

function forEver() {
  writeFileSync('stuck', 'yes');
  return new Promise(() => setInterval(() => undefined, 1000));
}

export default async ({ options: { stuck } }) => {
  if (stuck === 'load') await forEver();
  return {
    capabilities: () => ['restart'],
    observe: async () => ({ state: 'unknown' }),
    act: forEver,
    undo: async () => undefined,
    // Opening a FIFO that has no writer blocks a thread, as a dead disk does.
    close: { close: forEver, disk: () => readFile('fifo') }[stuck],
  };
};
