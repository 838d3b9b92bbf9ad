import { closeSync, fstatSync, mkdirSync, openSync, readFileSync, readSync, rmSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import type { Log } from '../contracts/log.js';
import { PRIVATE_FILE, PRIVATE_FOLDER, syncPath } from '../sys/private-files.js';
import { SerialTask } from '../sys/serial-task.js';
import { codeOf, ifPossible, messageOf, orElse } from '../text/errors.js';
import { NAMES, numbersIn, writeFully } from './files.js';
import { linesOf, seal, unseal } from './format.js';

const IDS_PER_FILE = 100;
const MAX_SEARCH_FILES = 50;
const MAX_SEARCH_BYTES = 16 * 1024 * 1024;
const ID = /^[1-9]\d{0,14}$/;
const ID_OF_LINE = /^\{"version":\d+,"id":(\d{1,15}),/;
const NEWLINE = Buffer.from('\n');

export interface HistoryPage<Entry> {
  readonly entries: Entry[];
  /** The `before` that continues the list; null at its end. Every matching id from here up is in `entries`. */
  readonly next: number | null;
}

interface Query<Entry> {
  readonly before: number;
  readonly limit: number;
  readonly matches?: (entry: Entry) => boolean;
}

/** Closed incidents, by their ids, which are the whole numbers from 1 written as strings. */
export class History<Entry extends { readonly id: string }> {
  readonly #folder: string;
  readonly #unsynced = new Set<string>();
  readonly #syncs = new SerialTask(() => this.#sync());
  /** The numbers of the files, ascending. */
  #files: readonly number[] = [];
  #highestId: number | undefined;

  constructor(
    stateDir: string,
    /** How many of the latest ids are kept, at least. Older ones go a file at a time. */
    private readonly keep: number,
    private readonly log: Log,
  ) {
    this.#folder = resolve(stateDir, NAMES.history);
    try {
      this.#files = numbersIn(this.#folder, '.jsonl');
    } catch (error) {
      log.warn({ error: messageOf(error) }, 'the history cannot be read');
    }
  }

  /** Safe to repeat: the last entry for an id wins. False if it could not be written. */
  append(entry: Entry): boolean {
    if (!ID.test(entry.id)) return false;
    const id = Number(entry.id);
    const file = fileOf(id);
    const highestId = Math.max(this.highestId(), id);
    const isNew = !this.#files.includes(file);
    try {
      mkdirSync(this.#folder, { recursive: true, mode: PRIVATE_FOLDER });
      appendLine(this.#path(file), seal({ id, entry }));
    } catch (error) {
      this.log.warn({ incident: entry.id, error: messageOf(error) }, 'could not add an incident to the history');
      return false;
    }
    this.#highestId = highestId;
    if (isNew) {
      this.#files = [...this.#files, file].sort((a, b) => a - b);
      this.#unsynced.add(this.#folder);
    }
    this.#unsynced.add(this.#path(file));
    void this.#syncs.run();
    this.#dropBefore(fileOf(highestId - this.keep + 1));
    return true;
  }

  async get(id: string): Promise<Entry | undefined> {
    if (!ID.test(id)) return undefined;
    const content = await this.#read(fileOf(Number(id)));
    return this.#lastWhole(linesById(content).get(Number(id)) ?? []);
  }

  /** Newest first, below the id `before`. A search with `matches` reads a bounded amount and says where it got to. */
  async list({ before, limit, matches }: Query<Entry>): Promise<HistoryPage<Entry>> {
    const entries: Entry[] = [];
    const files = this.#files.filter((file) => file * IDS_PER_FILE < before).reverse();
    let next = before;
    let readBytes = 0;
    for (const [readFiles, file] of files.entries()) {
      const searchedEnough = matches && (readFiles >= MAX_SEARCH_FILES || readBytes >= MAX_SEARCH_BYTES);
      if (entries.length >= limit || searchedEnough) return { entries, next };
      const content = await this.#read(file);
      readBytes += content.length;

      for (const [id, lines] of [...linesById(content)].sort(([a], [b]) => b - a)) {
        const entry = id < before ? this.#lastWhole(lines) : undefined;
        if (!entry) continue;
        if (entries.length >= limit) return { entries, next };
        if (!matches || matches(entry)) entries.push(entry);
        next = id;
      }
      next = file * IDS_PER_FILE;
    }
    return { entries, next: null };
  }

  /** No id above this one is in the history. */
  highestId(): number {
    return (this.#highestId ??= this.#readHighestId());
  }

  #readHighestId(): number {
    const file = this.#files.at(-1);
    if (file === undefined) return 0;
    const firstId = file * IDS_PER_FILE;
    const lastId = firstId + IDS_PER_FILE - 1;
    const ids = orElse(() => [...linesById(readFileSync(this.#path(file))).keys()], [lastId]);
    return Math.max(firstId, ...ids.filter((id) => id <= lastId));
  }

  #lastWhole(lines: readonly Buffer[]): Entry | undefined {
    return (lines.map(unseal).findLast(Boolean) as { entry: Entry } | undefined)?.entry;
  }

  async #read(file: number): Promise<Buffer> {
    try {
      return await readFile(this.#path(file));
    } catch (error) {
      if (codeOf(error) !== 'ENOENT') this.log.warn({ error: messageOf(error) }, 'part of the history cannot be read');
      return Buffer.alloc(0);
    }
  }

  async #sync(): Promise<void> {
    for (const path of this.#unsynced) {
      this.#unsynced.delete(path);
      await syncPath(path).catch((error: unknown) => {
        if (codeOf(error) !== 'ENOENT') this.log.warn({ error: messageOf(error) }, 'could not sync the history');
      });
    }
  }

  #dropBefore(oldestKept: number): void {
    const dropped = this.#files.filter((file) => file < oldestKept);
    for (const file of dropped) ifPossible(() => rmSync(this.#path(file)));
    this.#files = this.#files.slice(dropped.length);
  }

  #path(file: number): string {
    return join(this.#folder, `${file}.jsonl`);
  }
}

function fileOf(id: number): number {
  return Math.floor(id / IDS_PER_FILE);
}

/** Ends a torn last line first, so that it cannot swallow this one. */
function appendLine(path: string, line: Buffer): void {
  const fd = openSync(path, 'a+', PRIVATE_FILE);
  try {
    const { size } = fstatSync(fd);
    const lastByte = Buffer.from(NEWLINE);
    if (size > 0) readSync(fd, lastByte, 0, 1, size - 1);
    writeFully(fd, lastByte.equals(NEWLINE) ? line : Buffer.concat([NEWLINE, line]));
  } finally {
    closeSync(fd);
  }
}

/** Reads only the start of each line, so that entries nobody asked for are never parsed. */
function linesById(content: Buffer): Map<number, Buffer[]> {
  const byId = new Map<number, Buffer[]>();
  for (const line of linesOf(content)) {
    const id = Number(ID_OF_LINE.exec(line.toString('latin1', 0, 48))?.[1]);
    if (id > 0) byId.set(id, [...(byId.get(id) ?? []), line]);
  }
  return byId;
}
