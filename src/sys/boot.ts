import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';

/** Linux gives a process's times in hundredths of a second, whatever the kernel's own tick. */
export const TICK_MS = 10;
const LINUX_BOOT_ID = '/proc/sys/kernel/random/boot_id';

let known: string | undefined;

/** Names this boot of the machine. Pids and uptimes mean nothing under another. */
export function bootId(): string {
  known ??= existsSync(LINUX_BOOT_ID)
    ? readFileSync(LINUX_BOOT_ID, 'utf8')
    : execFileSync('sysctl', ['-n', process.platform === 'darwin' ? 'kern.bootsessionuuid' : 'kern.boottime'], {
        encoding: 'utf8',
      });
  return known.trim();
}

/** Milliseconds since boot, whatever is done to the wall clock. */
export function uptimeMs(): number {
  return Number(process.hrtime.bigint() / 1_000_000n);
}
