import { execFileSync } from 'node:child_process';
import { setImmediate } from 'node:timers/promises';
import { History } from '../../dist/store/history.js';
import { signal } from '../rigs/processes.js';

const QUIET = { debug() {}, info() {}, warn() {}, error() {} };

export const SLEEPER = { process: { command: ['sleep', '86400'] } };

/**
 * Leaves `total` closed incidents in a site. A real daemon recovers from one crash and shuts down, which also gives
 * the folder the state that a history must have beside it, and the store then repeats that record under new ids.
 */
export async function seedHistory(site, total) {
  site.configure({ defaults: { verify: { watch: '100ms' } }, targets: { child: SLEEPER } });
  await site.start();
  signal((await site.target('child')).pid, 'SIGKILL');
  await site.incident({ state: 'resolved' });
  await site.stop();

  const history = new History(site.stateDir, total, QUIET);
  const record = await history.get('1');
  if (!record) throw new Error('the daemon left no incident in its history');
  for (let id = 2; id <= total; id++) {
    if (!history.append({ ...record, id: String(id) })) throw new Error(`cannot add incident ${id} to the history`);
    // Lets Ctrl-C in, and the store's syncs keep up.
    if (id % 100 === 0) await setImmediate();
  }
  // What is still in the page cache would otherwise be written out during the measurement.
  execFileSync('sync', ['--file-system', site.stateDir]);
}
