import { existsSync } from 'node:fs';
import { markerVariable } from './marker.js';
import { ProcTable } from './table-proc.js';
import { PsTable } from './table-ps.js';
import type { ProcessTable, TableKind } from './table.js';

/** The machine as seen from one state folder. */
export interface Host {
  readonly stateDir: string;
  readonly variable: string;
  readonly table: ProcessTable;
  /** Our own session, which is never taken for part of a tree. */
  readonly session: number | undefined;
}

export function openHost(stateDir: string, kind?: TableKind, variable = markerVariable(stateDir)): Host {
  const useProc = kind ? kind === 'proc' : existsSync('/proc/self/stat');
  const table = useProc ? new ProcTable(variable) : new PsTable(variable);
  return { stateDir, variable, table, session: table.read(process.pid)?.session };
}
