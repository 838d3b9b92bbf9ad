import { execFileSync, spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdirSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';

export const KIB = 1024;
export const DAY_MS = 86_400_000;

/** Mounts a filesystem of 1 MiB until the test ends. False if this machine cannot. */
export function mountSmall(t, path) {
  mkdirSync(path, { recursive: true });
  if (spawnSync('mount', ['-t', 'tmpfs', '-o', 'size=1m', 'tmpfs', path]).status !== 0) return false;
  t.teardown(() => execFileSync('umount', ['-l', path]));
  return true;
}

/** Writes a file that does not compress, as of so many days ago, and gives its content. */
export function aged(path, kib, days) {
  const content = randomBytes(kib * KIB);
  const time = new Date(Date.now() - days * DAY_MS);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  utimesSync(path, time, time);
  return content;
}

export function fill(t, path) {
  t.throws(() => writeFileSync(path, Buffer.alloc(2048 * KIB)), { code: 'ENOSPC' }, 'the disk is full');
}
