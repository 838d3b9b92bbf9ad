import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { NAMES, numbersIn, readStateFile } from './files.js';
import { decode, linesOf, type Head, type JournalEntry, type Snapshot } from './format.js';
import { segmentNumbers, segmentPath } from './journal.js';
import type { Mark } from './mark.js';
import { Rows } from './rows.js';

export interface Recovered {
  readonly rows: Rows;
  /** From the last entry that could be read; null if there is none. */
  readonly head: Head | null;
  /** The highest sequence number known to have been used. */
  readonly seq: number;
  /** What this reading found to be lost; null if nothing. */
  readonly loss: string | null;
  /** The segments that hold anything. */
  readonly segmentPaths: readonly string[];
  readonly nextSegment: number;
}

/** Replays the journal over the snapshot, keeping all that can be read. It changes no file. */
export function recover(dir: string, snapshot: Snapshot | null, mark: Mark): Recovered {
  let rows = new Rows(snapshot?.tables);
  let head: Head | null = snapshot;
  let missing = 0;
  let nextSegment = snapshot?.segment ?? 1;
  const segmentPaths: string[] = [];

  for (const segment of segmentNumbers(dir)) {
    const path = segmentPath(dir, segment);
    const content = readStateFile(path);
    if (!content?.length) continue;
    segmentPaths.push(path);
    nextSegment = Math.max(nextSegment, segment + 1);

    for (const line of linesOf(content)) {
      const entry = decode(line, path) as JournalEntry | undefined;
      const expected: number = (head?.seq ?? 0) + 1;
      if (!entry || entry.seq < expected) continue;
      missing = entry.tables ? 0 : missing + entry.seq - expected;
      if (entry.tables) rows = new Rows(entry.tables);
      rows.apply(entry.seq, entry.changes);
      head = entry;
    }
  }

  const readSeq = head?.seq ?? 0;
  const seq = Math.max(readSeq, mark.seq ?? 0);
  const endsAtClose = snapshot?.closed === true && nextSegment === snapshot.segment;
  const endIsKnown = mark.seq !== null || endsAtClose || isFresh(dir);
  const loss = describeLoss(missing + seq - readSeq, mark.unwritten, endIsKnown);
  return { rows, head, seq, loss, segmentPaths, nextSegment };
}

function describeLoss(missing: number, unwritten: boolean, endIsKnown: boolean): string | null {
  if (missing === 1) return '1 journal entry is missing or unreadable';
  if (missing > 1) return `${missing} journal entries are missing or unreadable`;
  if (unwritten) return 'the daemon ended with changes that it could not write';
  if (!endIsKnown) return `${NAMES.mark} is missing or unreadable, so the state may be incomplete`;
  return null;
}

function isFresh(dir: string): boolean {
  const { history, ...others } = NAMES;
  if (Object.values(others).some((name) => existsSync(join(dir, name)))) return false;
  return numbersIn(join(dir, history), '.jsonl').length === 0;
}
