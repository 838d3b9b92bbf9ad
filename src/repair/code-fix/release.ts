import { chmod, copyFile, lstat, mkdir, readdir, readlink, rm, symlink } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { syncPath } from '../../sys/private-files.js';
import { git } from '../git.js';
import { allBelow, isAmong } from '../paths.js';
import { namesIn } from './checkout.js';

/** Copies a clone to where it will run, less what is `skipped`. It is on disk before anything points at it. */
export async function copyRelease(clone: string, release: string, skipped: readonly string[], at = ''): Promise<void> {
  await mkdir(join(release, at), { recursive: true, mode: 0o700 });
  for (const entry of await readdir(join(clone, at), { withFileTypes: true })) {
    const path = join(at, entry.name);
    const [from, to] = [join(clone, path), join(release, path)];
    if (entry.name === '.git' || isAmong(skipped, path)) continue;
    if (entry.isDirectory()) await copyRelease(clone, release, skipped, path);
    else if (entry.isSymbolicLink()) await symlink(await readlink(from), to);
    else if (entry.isFile()) {
      await copyFile(from, to);
      await chmod(to, (await lstat(to)).mode & 0o755);
      await syncPath(to);
    }
  }
}

/**
 * Links into the release whatever the checkout holds beside the code: dependencies, data and local settings. So the
 * service finds its files, and a rollback finds what it wrote to them. `shared` paths are linked even if tracked.
 */
export async function linkCheckout(
  root: string,
  release: string,
  { shared, stateDir }: { shared: readonly string[]; stateDir: string },
): Promise<void> {
  const untracked = namesIn(await git(['ls-files', '-z', '--others', '--directory'], { cwd: root }));
  const [forced, state] = [allBelow(root, shared), allBelow(root, [stateDir])];
  const linked: string[] = [];
  // A folder sorts before what is in it, and nothing is done beneath a link: that would be done to the checkout.
  for (const path of [...forced, ...untracked.map((name) => name.replace(/\/$/, ''))].sort()) {
    if (isAmong([...linked, ...state], path) || (await passesLink(release, dirname(path)))) continue;
    const place = join(release, path);
    if (forced.includes(path)) await rm(place, { recursive: true, force: true });
    else if (await lstat(place).catch(() => null)) continue;
    await mkdir(dirname(place), { recursive: true });
    await symlink(join(root, path), place);
    linked.push(path);
  }
}

async function passesLink(release: string, path: string): Promise<boolean> {
  if (path === '.') return false;
  const found = await lstat(join(release, path)).catch(() => null);
  return found?.isSymbolicLink() === true || passesLink(release, dirname(path));
}
