/** Small stored records. They are plain JSON, replaced and never changed in place. */
export interface Rows<Row> {
  get(key: string): Row | undefined;
  /** Null deletes. */
  set(key: string, row: Row | null): void;
  /** Oldest first. */
  entries(): [string, Row][];
}
