import type { Marker } from './marker.js';

/** A pid alone may come to name another process. With its start time it names one process of this boot. */
export interface Identity {
  readonly pid: number;
  readonly start: number;
}

export interface Entry extends Identity {
  readonly group: number;
  readonly session: number;
  readonly marker: Marker | null;
  /** Still a copy of its parent: it has run no program of its own. */
  readonly forkedOnly: boolean;
}

export interface Watch {
  alive(): boolean;
  close(): void;
}

export type TableKind = 'proc' | 'ps';

/** The machine's live processes. A zombie is not one of them. */
export interface ProcessTable {
  readonly kind: TableKind;
  /** The processes that `wanted` picks, as they are now. It may be asked about an older view of a process first. */
  select(wanted: (entry: Entry) => boolean): Entry[];
  read(pid: number): Entry | null;
  /** The arguments, joined by spaces. */
  commandLine(pid: number): string;
  /** A check that is cheap enough to repeat many times a second. */
  watch(identity: Identity): Watch;
  likelyNextPid(): number;
  /** Does ahead of time what would otherwise fall to the next `select`. */
  warm(): void;
}

export function isAlive(table: ProcessTable, { pid, start }: Identity): boolean {
  return table.read(pid)?.start === start;
}
