import type { Cursor } from '../bus/port.js';
import type { Log } from '../contracts/log.js';
import type { Stored } from '../engine/state.js';
import type { FileStore } from '../store/file-store.js';
import { openStore, type StoreOptions } from '../store/store.js';
import { migrate } from './migrations.js';

/** All that is stored: the engine's tables, and those of the outbox and the intake, which change in the same entries. */
export interface DaemonRecords extends Stored {
  outbox: object;
  /** The identities of the latest diagnoses. One that was not acknowledged says when its symptom was observed. */
  seen: { readonly unansweredAt?: number };
  cursors: Cursor;
  /** Whatever the detectors keep. */
  memory: object;
}

export type DaemonStore = FileStore<DaemonRecords>;

export async function openDaemonStore(
  dir: string,
  log: Log,
  listeners: Pick<StoreOptions<DaemonRecords>, 'onFailureChange' | 'onLockChange'>,
): Promise<DaemonStore> {
  const tables = ['targets', 'incidents', 'ledger', 'outbox', 'seen', 'cursors', 'memory'] as const;
  const store = await openStore<DaemonRecords>({ dir, tables: [...tables], log, ...listeners });
  migrate(store);
  return store;
}
