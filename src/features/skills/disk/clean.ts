import { statfsSync } from 'node:fs';
import { join } from 'node:path';
import type { DiskSettings, StepResult } from '../../../contracts/skill.js';
import { usedPercent } from '../../../sys/disk-use.js';
import { codeOf, isDenial, messageOf } from '../../../text/errors.js';
import { clip } from '../../../text/printable.js';
import { isoTime } from '../../../text/time.js';
import { result } from '../ending.js';
import { findCandidates, type Candidate } from './candidates.js';
import { RemovalRecord } from './record.js';
import { remove } from './remove.js';

const LISTED_MAX = 10;
const LISTED_MAX_CHARS = 250;

export interface CleanRequest {
  readonly target: string;
  readonly attempt: string;
  readonly stateDir: string;
  readonly disk: DiskSettings;
}

/** Removes files, oldest first, until use is under the goal, the limit is reached, or nothing more may go. */
export async function clean({ target, attempt, stateDir, disk }: CleanRequest): Promise<StepResult> {
  const use = (): number => usedPercent(statfsSync(disk.path));
  const record = new RemovalRecord(stateDir, attempt);
  const skipped: string[] = [];
  const denials: string[] = [];
  const skip = (path: string, why: unknown): void => {
    const line = clip(`${path}: ${messageOf(why)}`, LISTED_MAX_CHARS);
    if (skipped.length < LISTED_MAX) skipped.push(line);
    if (denials.length === 0 && isDenial(why)) denials.push(line);
  };
  let bytes = record.removals.reduce((sum, removal) => sum + removal.bytes, 0);

  const sweep = async (
    files: readonly Candidate[],
    onNoRoom: (file: Candidate, error: unknown) => void,
  ): Promise<void> => {
    for (const file of files) {
      if (use() < disk.goalPercent) return;
      const path = join(file.folder, file.name);
      try {
        if (bytes + file.bytes > disk.maxBytes) throw new Error('it would take this run over disk.maxPerRun');
        const archive = await remove(file, target);
        bytes += file.bytes;
        record.add({ at: isoTime(Date.now()), path, bytes: file.bytes, modifiedAt: isoTime(file.modifiedMs), archive });
      } catch (error) {
        if (codeOf(error) === 'ENOSPC') onNoRoom(file, error);
        else skip(path, error);
      }
    }
  };
  // An archive on the full disk itself has room only once other files have gone.
  const postponed: Candidate[] = [];
  await sweep(findCandidates(disk, stateDir, skip), (file) => postponed.push(file));
  await sweep(postponed, ({ folder, name }) => skip(join(folder, name), 'its archive has no room'));

  const percent = use();
  const files = record.removals.length;
  const output = {
    usedPercent: percent,
    files,
    bytes,
    removed: record.removals.slice(0, LISTED_MAX).map(({ path }) => clip(path, LISTED_MAX_CHARS)),
    skipped,
    record: files > 0 && record.complete ? record.path : null,
  };
  const went = `${files} ${files === 1 ? 'file' : 'files'} of ${bytes} bytes went, and use is ${percent}%`;
  if (percent < disk.goalPercent) return result('done', went, output);
  if (denials[0] !== undefined) return result('denied', `${went}; ${denials[0]}`, output);
  return result(
    files > 0 ? 'done' : 'failed',
    `${went}; ${skipped[0] ?? 'nothing else that is declared is old enough'}`,
    output,
  );
}
