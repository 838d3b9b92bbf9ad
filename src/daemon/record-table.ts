import type { Loop } from './loop.js';
import type { DaemonStore } from './tables.js';

/** One owner's small records in the store. They are plain JSON, replaced and never changed in place. */
export class RecordTable<Row extends object> {
  private readonly prefix: string;

  constructor(
    private readonly store: DaemonStore,
    private readonly loop: Loop,
    owner: string,
  ) {
    this.prefix = `${owner} `;
  }

  get(key: string): Row | undefined {
    return this.store.tables.memory.get(this.prefix + key) as Row | undefined;
  }

  /** Null deletes. It is written with the other changes of this turn of the event loop. */
  set(key: string, row: Row | null): void {
    this.store.set('memory', this.prefix + key, row);
    this.loop.afterSync();
  }

  /** Oldest first. It reads past every other owner's records, so it is not for a busy path. */
  entries(): [string, Row][] {
    return [...this.store.tables.memory].flatMap(([key, row]): [string, Row][] =>
      key.startsWith(this.prefix) ? [[key.slice(this.prefix.length), row as Row]] : [],
    );
  }
}
