import { join } from 'node:path';
import { markerVariable } from '../../dist/sys/processes/marker.js';
import { createSite } from '../rigs/daemon.js';
import { environmentOf } from '../rigs/processes.js';
import { saveSite, startAfterBoot, writeJson } from './releases.js';

const CONFIG = `listen: 127.0.0.1:0
targets:
  recorded:
    process: { command: [sleep, '600'], cwd: / }
  marked:
    process: { command: [sleep, '600'], cwd: / }
`;

/** Records what `shutdown --keep` leaves for the next daemon: its state, and the marker in a child's environment. */
export async function recordChildren(scope, folder) {
  const site = await createSite(scope);
  site.write('remedyd.yaml', CONFIG);
  await startAfterBoot(site);
  const [recorded, marked] = [await site.target('recorded'), await site.target('marked')];
  await site.cli('shutdown', '--keep');
  await site.daemon.closed;

  const prefix = `${markerVariable(site.stateDir)}=`;
  const stateDir = '/example/state';
  saveSite(site, folder);
  writeJson(join(folder, 'expected.json'), {
    marker: environmentOf(marked.pid)
      .find((variable) => variable.startsWith(prefix))
      .slice(prefix.length),
    variableOf: { stateDir, name: markerVariable(stateDir) },
    generations: { recorded: recorded.generation, marked: marked.generation },
  });
}
