import { execFile } from 'node:child_process';
import { readdir, readFile, rm } from 'node:fs/promises';
import { basename } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { promisify } from 'node:util';

const SWEEPS_MAX = 100;

export const MARKER = 'REMEDYD_FIX_RUN';

export function kill(pid: number): void {
  try {
    process.kill(pid, 'SIGKILL');
  } catch {
    // It has ended by itself.
  }
}

async function pidsWhere(file: string, test: (content: string) => boolean): Promise<number[]> {
  const found: number[] = [];
  for (const name of await readdir('/proc').catch(() => [])) {
    if (/^\d+$/.test(name) && test(await readFile(`/proc/${name}/${file}`, 'latin1').catch(() => '')))
      found.push(Number(name));
  }
  return found;
}

export function pidsOfUser(uid: number): Promise<number[]> {
  return pidsWhere('status', (status) => status.includes(`\nUid:\t${uid}\t`) && !status.includes('\nState:\tZ'));
}

/** Ends what left its process group: whatever carries the marker or, given one, runs as the sandbox's user. */
export async function endStrays(scratch: string, uid: number | null): Promise<void> {
  const marker = `${MARKER}=${basename(scratch)}\0`;
  for (let sweep = 0; sweep < SWEEPS_MAX; sweep++) {
    const pids = await (uid === null ? pidsWhere('environ', (environ) => environ.includes(marker)) : pidsOfUser(uid));
    if (pids.length === 0) return;
    pids.forEach(kill);
    await delay(10);
  }
}

export async function removeTree(folder: string): Promise<void> {
  const remove = (): Promise<void> => rm(folder, { recursive: true, force: true, maxRetries: 3 });
  // What ran there may have taken the permissions from a folder.
  await remove().catch(() => promisify(execFile)('chmod', ['-R', 'u+rwX', folder]).then(remove, remove));
}
