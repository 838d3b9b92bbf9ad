import { spawnSync } from 'node:child_process';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { BIN, createSite } from '../../rigs/daemon.js';
import { commandOf, pidsWorkingIn } from '../../rigs/processes.js';

export const REMEDYD = `'${process.execPath}' '${BIN}'`;
export const notRoot = process.getuid() !== 0 && 'it needs root';

/** A daemon with default settings and one target, `app`. `prepare` gets the site first, and may give more of the target. */
export async function hosting(t, process, prepare = () => ({})) {
  const site = (await createSite(t)).useDefaults();
  const { targets, ...more } = (await prepare(site)) ?? {};
  site.configure({ targets: { app: { process, ...more }, ...targets } });
  await site.start();
  return site;
}

/** The processes of a site whose command line matches. */
export const copies = (site, pattern) => pidsWorkingIn(site.dir).filter((pid) => pattern.test(commandOf(pid)));
export const logOf = (site, name = 'app') => site.read(`.remedyd/logs/${name}.log`);

/** Makes the state folder a small file system of its own. Null where this machine does not allow that. */
export function smallDisk(t, site, size) {
  mkdirSync(site.stateDir);
  if (spawnSync('mount', ['-t', 'tmpfs', '-o', `size=${size},mode=700`, 'tmpfs', site.stateDir]).status !== 0)
    return null;
  t.teardown(() => spawnSync('umount', ['-l', site.stateDir]));
  const filler = join(site.stateDir, 'filler');
  return {
    fill: () => t.throws(() => writeFileSync(filler, Buffer.alloc(2 << 20)), { code: 'ENOSPC' }),
    free: () => rmSync(filler),
  };
}
