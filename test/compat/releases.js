import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { BIN } from '../rigs/daemon.js';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const RELEASES = join(ROOT, 'test/fixtures/releases');

export const readJson = (...parts) => JSON.parse(readFileSync(join(...parts), 'utf8'));
export const releases = () => readdirSync(RELEASES).map((name) => ({ name, folder: join(RELEASES, name) }));

export const VIEWER_TOKEN = 'a-token-for-the-fixture-alone';

/** Runs the site's daemon as after a reboot. The stored configuration takes its webhook from the environment. */
export function startAfterBoot(site) {
  const argv = [process.execPath, '--import', new URL('fresh-boot.js', import.meta.url).href, BIN];
  return site.start({ argv, env: { PAGER_URL: site.hook.url, VIEWER_TOKEN } });
}
