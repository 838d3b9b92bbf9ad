import type { Change, Image, Row } from './format.js';

function merge(base: object, { set, unset }: Extract<Change, { op: 'patch' }>): object {
  return { ...Object.fromEntries(Object.entries(base).filter(([field]) => !unset.includes(field))), ...set };
}

/** The state as the files have it. Writing an entry and replaying it go through the same `apply`. */
export class Rows {
  readonly #tables = new Map<string, Map<string, Row>>();

  constructor(image: Image = {}) {
    for (const [name, rows] of Object.entries(image)) {
      this.#tables.set(name, new Map(rows.map((row) => [row.key, row])));
    }
  }

  table(name: string): Map<string, Row> {
    let rows = this.#tables.get(name);
    if (!rows) this.#tables.set(name, (rows = new Map<string, Row>()));
    return rows;
  }

  /** A writer has the `patched` record at hand already, and so need not build a copy of it. */
  apply(seq: number, changes: readonly Change[], patched?: (table: string, key: string) => object | undefined): void {
    for (const change of changes) {
      const { key } = change;
      const rows = this.table(change.table);
      if (change.op !== 'patch') {
        // An insert goes to the end of its table.
        rows.delete(key);
        if (change.op === 'insert') rows.set(key, { key, seq, record: change.record });
        continue;
      }
      const base = rows.get(key);
      // On any other base the result would be a record that never existed.
      if (base?.seq !== change.base) continue;
      rows.set(key, { key, seq, record: patched?.(change.table, key) ?? merge(base.record, change) });
    }
  }

  /** Later changes do not show in it, since rows are replaced and never altered. */
  image(): Image {
    return Object.fromEntries([...this.#tables].map(([name, rows]) => [name, [...rows.values()]]));
  }
}
