import type { Trial } from '../../daemon/peers.js';
import { emptySeries, KEPT_MS, type Series } from './series.js';
import type { ActionMark } from './views.js';

export const BOOK_VERSION = 1;
const TARGETS_MAX = 2000;
/** The upper bounds of the histogram of times to repair. What is stored depends on them. */
export const REPAIR_BOUNDS_S = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 14_400, 86_400] as const;

export interface Account {
  readonly series: Series;
  marks: ActionMark[];
  trials: Trial[];
  upMs: number;
  downMs: number;
  touchedMs: number;
}

export type Counter = 'opened' | 'closed' | 'plans' | 'actions' | 'holds' | 'commands';

/** All that is kept of the past. It is plain JSON, and its size does not depend on how long the history is. */
export interface Statistics {
  /** Every incident up to this id is either in `counted` or finished with. */
  lastIncident: number;
  /** For each incident that is not finished with, the keys of the facts that are already in the figures. */
  readonly counted: Map<string, readonly string[]>;
  /** By the name of the target, or of its pattern. */
  readonly accounts: Map<string, Account>;
  /** Since the book was begun. A key is the values of the labels, with spaces between them. */
  readonly counters: Record<Counter, Record<string, number>>;
  /** `counts` has one for each bound, and one for the rest. */
  readonly repairs: { readonly counts: number[]; sumMs: number };
}

export function emptyBook(): Statistics {
  return {
    lastIncident: 0,
    counted: new Map(),
    accounts: new Map(),
    counters: { opened: {}, closed: {}, plans: {}, actions: {}, holds: {}, commands: {} },
    repairs: { counts: [...REPAIR_BOUNDS_S.map(() => 0), 0], sumMs: 0 },
  };
}

export function count(book: Statistics, counter: Counter, ...labels: string[]): void {
  const key = labels.join(' ');
  book.counters[counter][key] = (book.counters[counter][key] ?? 0) + 1;
}

export function accountOf(book: Statistics, name: string, nowMs: number): Account {
  const account = book.accounts.get(name) ?? {
    series: emptySeries(),
    marks: [],
    trials: [],
    upMs: 0,
    downMs: 0,
    touchedMs: nowMs,
  };
  account.touchedMs = nowMs;
  book.accounts.set(name, account);
  return account;
}

/** Forgets the targets of which nothing has been seen for longer than any range, and the stalest of too many. */
export function prune(book: Statistics, nowMs: number): void {
  const freshestFirst = [...book.accounts].sort(([, a], [, b]) => b.touchedMs - a.touchedMs);
  for (const [rank, [name, { touchedMs }]] of freshestFirst.entries())
    if (rank >= TARGETS_MAX || touchedMs < nowMs - KEPT_MS) book.accounts.delete(name);
}

export function writeBook(book: Statistics): object {
  return { ...book, counted: [...book.counted], accounts: [...book.accounts] };
}

/** The inverse of `writeBook`. The file's checksum has vouched for the shape. */
export function readBook(stored: unknown): Statistics {
  const book = stored as Omit<Statistics, 'counted' | 'accounts'> & {
    counted: [string, string[]][];
    accounts: [string, Account][];
  };
  return { ...book, counted: new Map(book.counted), accounts: new Map(book.accounts) };
}
