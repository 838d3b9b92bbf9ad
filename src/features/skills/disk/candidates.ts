import { lstatSync, opendirSync, readdirSync, realpathSync, statSync, type BigIntStats } from 'node:fs';
import { join, relative } from 'node:path';
import picomatch from 'picomatch';
import type { CleanRule, DiskSettings } from '../../../contracts/skill.js';
import { orElse } from '../../../text/errors.js';
import { enter, isWithin } from './folders.js';

const DEPTH_MAX = 32;
const CANDIDATES_MAX = 20_000;

export interface Candidate {
  readonly rule: CleanRule;
  readonly folder: string;
  readonly name: string;
  readonly bytes: number;
  readonly modifiedMs: number;
  /** Changes if the file is written, linked or replaced. */
  readonly stamp: string;
}

/** Is told of what matched, or might have, and was passed over. */
export type Skip = (path: string, why: unknown) => void;

const inodeOf = ({ dev, ino }: BigIntStats): string => `${dev}:${ino}`;
export const stampOf = (stats: BigIntStats): string =>
  `${inodeOf(stats)}:${stats.size}:${stats.mtimeNs}:${stats.nlink}`;

/** The files that any process which we may look at holds open. Removing one frees nothing, and loses what is written next. */
function openFiles(): Set<string> {
  const pids = orElse(() => readdirSync('/proc'), []).filter((name) => /^\d+$/.test(name));
  const links = pids.flatMap((pid) =>
    orElse(() => readdirSync(`/proc/${pid}/fd`), []).map((fd) => `/proc/${pid}/fd/${fd}`),
  );
  return new Set(links.flatMap((link) => orElse(() => inodeOf(statSync(link, { bigint: true })), [])));
}

/** A rule whose archive lies inside its folder must not archive its own copies. */
function isInArchive(path: string, { folder, archive }: CleanRule): boolean {
  return archive !== null && !isWithin(folder, archive) && isWithin(path, archive);
}

function oldest(found: Candidate[]): Candidate[] {
  return found.sort((a, b) => a.modifiedMs - b.modifiedMs).slice(0, CANDIDATES_MAX);
}

/** What the rules allow to go, oldest first. A file belongs to the first rule whose patterns match it. */
export function findCandidates(disk: DiskSettings, stateDir: string, skip: Skip): Candidate[] {
  const { dev } = statSync(disk.path, { bigint: true });
  const state = realpathSync(stateDir);
  const open = openFiles();
  const nowMs = Date.now();
  const rules = disk.clean.map((rule) => ({ rule, matches: picomatch([...rule.patterns]) }));
  const ownerOf = (path: string): CleanRule | undefined =>
    rules.find(
      ({ rule, matches }) =>
        isWithin(path, rule.folder) && !isInArchive(path, rule) && matches(relative(rule.folder, path)),
    )?.rule;
  let found: Candidate[] = [];

  const consider = (rule: CleanRule, folder: string, name: string): void => {
    const path = join(folder, name);
    const stats = ownerOf(path) === rule ? lstatSync(name, { bigint: true, throwIfNoEntry: false }) : undefined;
    if (!stats?.isFile() || nowMs - Number(stats.mtimeMs) < rule.olderThanMs) return;
    if (stats.nlink > 1) skip(path, 'it has another hard link');
    else if (open.has(inodeOf(stats))) skip(path, 'a process has it open');
    else
      found.push({
        rule,
        folder,
        name,
        bytes: Number(stats.size),
        modifiedMs: Number(stats.mtimeMs),
        stamp: stampOf(stats),
      });
    if (found.length >= 2 * CANDIDATES_MAX) found = oldest(found);
  };

  const walk = (rule: CleanRule, folder: string, depthLeft: number): void => {
    const ours = isWithin(folder, state) && !isWithin(folder, join(state, 'logs'));
    const below: string[] = [];
    try {
      enter(folder);
      if (statSync('.', { bigint: true }).dev !== dev) throw new Error('it is on another filesystem');
      const entries = opendirSync('.');
      try {
        for (let entry = entries.readSync(); entry; entry = entries.readSync()) {
          if (entry.isDirectory()) below.push(join(folder, entry.name));
          else if (!ours) consider(rule, folder, entry.name);
        }
      } finally {
        entries.closeSync();
      }
    } catch (error) {
      skip(folder, error);
    }
    if (depthLeft > 0) for (const each of below) walk(rule, each, depthLeft - 1);
  };

  for (const rule of disk.clean) {
    const depths = rule.patterns.map((pattern) => (pattern.includes('**') ? DEPTH_MAX : pattern.split('/').length - 1));
    walk(rule, rule.folder, Math.max(...depths));
  }
  return oldest(found);
}
