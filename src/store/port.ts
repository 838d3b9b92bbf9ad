/** Records by table and key. A record is plain JSON and is replaced, never changed in place. */
export type Tables<Schema> = { readonly [Name in keyof Schema]: ReadonlyMap<string, Schema[Name]> };

export type LockChange = { readonly kind: 'retaken' } | { readonly kind: 'lost'; readonly why: string };

export interface Store<Schema extends Record<keyof Schema, object>> {
  /** The live state, in order of first insertion, changes that are not yet written included. */
  readonly tables: Tables<Schema>;
  /** Names this line of state. It changes when state was lost, so that ids made from it are never used twice. */
  readonly epoch: string;
  /** Why some earlier state could not be read back, until `clearDamage`; null when all of it was. */
  readonly damage: string | null;
  /** Why changes cannot be written at present; null when they can. */
  readonly failure: string | null;

  /** Milliseconds on a clock that ignores the wall clock, never goes back, and goes on across restarts and reboots. */
  now(): number;

  /** Changes a record in memory; null deletes it. */
  set<Name extends keyof Schema & string>(table: Name, key: string, record: Schema[Name] | null): void;
  /** Appends all changes since the last write as one atomic entry, which survives a kill -9. False if it failed. */
  write(): boolean;
  /** Writes, and resolves true once all changes so far would survive a power cut. It never rejects. */
  sync(): Promise<boolean>;
  /** Says that the changes made so far answer `damage`. Until they are written, the next start reports it again. */
  clearDamage(): void;

  /**
   * Whether other daemons are still kept out. They are not once the folder has been removed or moved. The next `sync`
   * then locks it again and writes the state anew, or finds that another daemon was first.
   */
  isLocked(): boolean;

  /** Syncs, writes a snapshot and gives up the lock. */
  close(): Promise<void>;
}

/** Closed incidents, by their ids, which are the whole numbers from 1 written as strings. */
export interface History<Entry extends { readonly id: string }> {
  /** Safe to repeat: the last entry for an id wins. False if it could not be written. */
  append(entry: Entry): boolean;
  get(id: string): Promise<Entry | undefined>;
  /** Newest first, below the id `before`. A search with `matches` reads a bounded amount and says where it got to. */
  list(query: { before: number; limit: number; matches?: (entry: Entry) => boolean }): Promise<HistoryPage<Entry>>;
  /** No id above this one is in the history. */
  highestId(): number;
}

export interface HistoryPage<Entry> {
  readonly entries: Entry[];
  /** The `before` that continues the list; null at its end. Every matching id from here up is in `entries`. */
  readonly next: number | null;
}
