import { readFile, rm, stat, statfs, writeFile } from 'node:fs/promises';
import { availableParallelism, cpus, freemem, loadavg, totalmem } from 'node:os';
import { join } from 'node:path';
import { usedPercent } from '../../sys/disk-use.js';
import { formatBytes } from '../../text/bytes.js';
import { messageOf } from '../../text/errors.js';
import { finding } from './findings.js';
import type { CheckFinding, CheckStatus } from './views.js';

/** A use above this share of its limit is a warning. */
const NEARLY = 0.9;

const judge = (use: number, limit: number): CheckStatus =>
  use >= limit ? 'failed' : use >= limit * NEARLY ? 'warning' : 'passed';

export async function checkStateFolder(dir: string, failure: string | null): Promise<CheckFinding[]> {
  if (failure !== null) return [finding(dir, 'failed', `state cannot be written: ${failure}`)];
  const trial = join(dir, 'check.tmp');
  try {
    await writeFile(trial, '.', { mode: 0o600, flush: true });
    await rm(trial);
    if (((await stat(dir)).mode & 0o077) === 0) return [finding(dir, 'passed', 'it can be written')];
    return [finding(dir, 'warning', 'other users can enter it; its mode should be 0700')];
  } catch (error) {
    return [finding(dir, 'failed', `it cannot be written: ${messageOf(error)}`)];
  }
}

/** One finding for each file system. A folder that only `mayExist` is no fault when it does not. */
export async function checkDisks(
  mustExist: readonly string[],
  mayExist: readonly string[],
  limitPercent: number,
): Promise<CheckFinding[]> {
  const findings: CheckFinding[] = [];
  const devices = new Set<number>();
  for (const path of new Set([...mustExist, ...mayExist])) {
    try {
      const { dev } = await stat(path);
      if (devices.has(dev)) continue;
      devices.add(dev);
      const stats = await statfs(path);
      const { bavail, bsize, files, ffree } = stats;
      const percent = usedPercent(stats);
      const inodePercent = files > 0 ? (100 * (files - ffree)) / files : 0;
      const inodes = inodePercent > percent ? `, ${Math.floor(inodePercent)}% of inodes used` : '';
      const detail = `${Math.floor(percent)}% used, ${formatBytes(bavail * bsize)} free${inodes} (limit ${limitPercent}%)`;
      findings.push(finding(path, judge(Math.max(percent, inodePercent), limitPercent), detail));
    } catch (error) {
      if (mustExist.includes(path)) findings.push(finding(path, 'failed', messageOf(error)));
    }
  }
  return findings;
}

export async function checkMemory(limitPercent: number, cgroup = '/sys/fs/cgroup'): Promise<CheckFinding[]> {
  const use = (subject: string, usedBytes: number, totalBytes: number): CheckFinding => {
    const percent = (100 * usedBytes) / totalBytes;
    return finding(
      subject,
      judge(percent, limitPercent),
      `${Math.floor(percent)}% of ${formatBytes(totalBytes)} used (limit ${limitPercent}%)`,
    );
  };
  // Elsewhere the file cache counts as used, and a healthy machine looks full.
  if (process.platform !== 'linux') return [finding('machine', 'skipped', 'free memory is known only on Linux')];
  const read = (name: string): Promise<string> => readFile(join(cgroup, name), 'utf8').catch(() => '');
  const [max, current, kinds] = await Promise.all([read('memory.max'), read('memory.current'), read('memory.stat')]);
  const cacheBytes = [...kinds.matchAll(/^(?:in)?active_file (\d+)/gm)].reduce(
    (sum, [, bytes]) => sum + Number(bytes),
    0,
  );
  return [
    use('machine', totalmem() - freemem(), totalmem()),
    ...(Number(max) > 0 ? [use('container', Math.max(0, Number(current) - cacheBytes), Number(max))] : []),
  ];
}

export function checkLoad(limitPerCpu: number): CheckFinding[] {
  const [, load = 0] = loadavg();
  // The load is the whole machine's, however few of its CPUs this process may use.
  const count = cpus().length || availableParallelism();
  const detail = `${load.toFixed(2)} over five minutes, on ${count} CPUs (limit ${limitPerCpu} for each)`;
  return [finding('machine', judge(load / count, limitPerCpu), detail)];
}
