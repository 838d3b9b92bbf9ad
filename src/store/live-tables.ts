import type { Change, Row } from './format.js';
import type { Rows } from './rows.js';

type Fields = Readonly<Record<string, unknown>>;

interface Table {
  readonly records: Map<string, object>;
  /** The keys set since the last write. One that is `inserted` went to the end of the table. */
  readonly touched: Map<string, 'inserted' | 'changed'>;
}

/** The state in memory, and how it differs from what is written. */
export class LiveTables {
  readonly view: Readonly<Record<string, ReadonlyMap<string, object>>>;
  readonly #tables = new Map<string, Table>();

  constructor(
    names: readonly string[],
    readonly written: Rows,
  ) {
    for (const name of names) {
      const records = new Map([...written.table(name)].map(([key, row]) => [key, row.record]));
      this.#tables.set(name, { records, touched: new Map() });
    }
    this.view = Object.fromEntries([...this.#tables].map(([name, table]) => [name, table.records]));
  }

  set(name: string, key: string, record: object | null): void {
    const table = this.#tables.get(name);
    if (!table) throw new Error(`the store was opened without the table "${name}"`);
    const { records, touched } = table;

    if (record === null) {
      records.delete(key);
      if (this.written.table(name).has(key)) touched.set(key, 'changed');
      else touched.delete(key);
      return;
    }
    if (!records.has(key)) {
      touched.delete(key);
      touched.set(key, 'inserted');
    } else if (!touched.has(key)) {
      touched.set(key, 'changed');
    }
    records.set(key, record);
  }

  /** At most one change for each key, in an order that gives the same tables when replayed. */
  pending(): Change[] {
    const changes: Change[] = [];
    for (const [table, { records, touched }] of this.#tables) {
      const rows = this.written.table(table);
      for (const [key, how] of touched) {
        const [record, base] = [records.get(key), how === 'inserted' ? undefined : rows.get(key)];
        if (!record) changes.push({ op: 'delete', table, key });
        else if (!base) changes.push({ op: 'insert', table, key, record });
        else changes.push(...patch(table, base, record));
      }
    }
    return changes;
  }

  /** Takes note that `changes`, the latest answer of `pending`, are now in the journal. */
  settle(seq: number, changes: readonly Change[]): void {
    this.written.apply(seq, changes, (table, key) => this.view[table]?.get(key));
    for (const { touched } of this.#tables.values()) if (touched.size > 0) touched.clear();
  }
}

/** Compares top-level fields by identity, so a large field that did not change costs nothing. */
function patch(table: string, base: Row, record: object): Change[] {
  const [before, after] = [base.record as Fields, record as Fields];
  const set: Record<string, unknown> = {};
  const unset: string[] = [];
  // As in JSON, a field that is undefined is absent.
  for (const field in after) {
    const value = after[field];
    if (value !== undefined && value !== before[field]) set[field] = value;
  }
  for (const field in before) if (before[field] !== undefined && after[field] === undefined) unset.push(field);
  const changed = Object.keys(set).length + unset.length > 0;
  return changed ? [{ op: 'patch', table, key: base.key, base: base.seq, set, unset }] : [];
}
