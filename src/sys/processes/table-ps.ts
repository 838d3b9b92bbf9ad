import { spawnSync } from 'node:child_process';
import { parseMarker } from './marker.js';
import type { Entry, Identity, ProcessTable, Watch } from './table.js';

const ROW = /^\s*(\d+)\s+(\d+)\s+(\S+)\s+(\w{3} \w{3}\s+\d+ [\d:]{8} \d{4})\s(.*)$/;
const COLUMNS = ['pid', 'pgid', 'stat', 'lstart', 'command'].flatMap((column) => ['-o', `${column}=`]);
const WITH_ENVIRONMENT = process.platform === 'darwin' ? '-E' : 'e';
const WATCH_LISTING_MS = 1000;

function ps(args: readonly string[]): string {
  const { stdout, error } = spawnSync('ps', ['-ww', ...args], {
    encoding: 'utf8',
    env: { PATH: `/bin:/usr/bin:${process.env.PATH ?? ''}`, LC_ALL: 'C', TZ: 'UTC' },
    maxBuffer: 64 * 1024 * 1024,
    timeout: 10_000,
  });
  if (error) throw new Error(`cannot list processes with ps: ${error.message}`, { cause: error });
  return stdout;
}

function exists(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** For systems without /proc. Start times are whole seconds, and the group stands in for the session. */
export class PsTable implements ProcessTable {
  readonly kind = 'ps';
  readonly #marker: RegExp;
  #listing: Entry[] = [];
  #listedAtMs = -Infinity;

  constructor(variable: string) {
    this.#marker = new RegExp(` ${variable}=(\\S+)`);
  }

  select(wanted: (entry: Entry) => boolean): Entry[] {
    this.#listing = this.#list(['-A']);
    this.#listedAtMs = performance.now();
    return this.#listing.filter(wanted);
  }

  read(pid: number): Entry | null {
    return this.#list(['-p', String(pid)])[0] ?? null;
  }

  commandLine(pid: number): string {
    return ps(['-o', 'command=', '-p', String(pid)]).trim();
  }

  /** A null signal sees an exit at once. One shared listing a second catches a zombie or a reused pid. */
  watch({ pid, start }: Identity): Watch {
    this.#listedAtMs = -Infinity;
    const alive = (): boolean => {
      if (performance.now() - this.#listedAtMs > WATCH_LISTING_MS || !exists(pid)) this.select(() => false);
      return this.#listing.some((entry) => entry.pid === pid && entry.start === start);
    };
    return { alive, close: () => undefined };
  }

  likelyNextPid(): number {
    return 0;
  }

  warm(): void {
    // Every search is a new listing, so there is nothing to prepare.
  }

  #list(selection: readonly string[]): Entry[] {
    return ps([...selection, ...COLUMNS, WITH_ENVIRONMENT])
      .split('\n')
      .flatMap((line) => {
        const [, pid, group, state, started, command] = ROW.exec(line) ?? [];
        if (!pid || !started || state?.startsWith('Z')) return [];
        return {
          pid: Number(pid),
          start: Date.parse(`${started} UTC`) / 1000,
          group: Number(group),
          session: Number(group),
          marker: parseMarker(this.#marker.exec(command ?? '')?.[1] ?? ''),
          forkedOnly: false,
        };
      });
  }
}
