import { resolve } from 'node:path';
import { bootId, uptimeMs } from '../sys/boot.js';
import { acquireLock } from '../sys/lock.js';
import { syncPath } from '../sys/private-files.js';
import { codeOf, messageOf, UserError } from '../text/errors.js';
import { Checkpoints } from './checkpoints.js';
import { StoreClock, type Machine } from './clock.js';
import { FileStore, type StoreOwner } from './file-store.js';
import { prepareStateFolder } from './files.js';
import { Journal } from './journal.js';
import { LiveTables } from './live-tables.js';
import { Mark } from './mark.js';
import { recover } from './recover.js';
import { JournalWriter } from './writer.js';

export interface StoreOptions<Schema> extends StoreOwner {
  readonly tables: readonly (keyof Schema & string)[];
  /** Stands in for the boot id and uptime of this machine. */
  readonly machine?: Machine;
}

/** Locks the state folder and reads it back. A full disk is no refusal: the store opens with `failure` set. */
export async function openStore<Schema extends Record<keyof Schema, object>>(
  options: StoreOptions<Schema>,
): Promise<FileStore<Schema>> {
  const { tables, log, machine = { bootId, uptimeMs } } = options;
  const dir = resolve(options.dir);
  prepareStateFolder(dir);
  const lock = await acquireLock(dir);
  try {
    const checkpoints = new Checkpoints(dir, log);
    const mark = new Mark(dir);
    const recovered = recover(dir, await checkpoints.read(), mark);
    if (recovered.loss !== null) {
      log.error({ damage: recovered.loss }, 'some state was lost; all that could be read is kept');
      checkpoints.condemn(recovered.segmentPaths);
    }
    // A killed daemon may have left entries unsynced, and new ones must not reach the disk ahead of them.
    await Promise.allSettled(recovered.segmentPaths.slice(-2).map(syncPath));

    const parts = {
      live: new LiveTables(tables, recovered.rows),
      journal: new Journal(dir, recovered.nextSegment),
      clock: new StoreClock(machine, recovered.head?.clock),
      mark,
    };
    const writer = new JournalWriter(parts, recovered);
    const store = new FileStore<Schema>({ ...options, ...parts, dir, writer, checkpoints }, lock);
    await store.start();
    return store;
  } catch (error) {
    lock.release();
    if (codeOf(error) === undefined) throw error;
    throw new UserError(`cannot read the state in ${dir}: ${messageOf(error)}`, 1, { cause: error });
  }
}
