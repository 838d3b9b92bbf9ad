import { closeSync, existsSync, openSync, readdirSync, readFileSync, readSync } from 'node:fs';
import { codeOf } from '../../text/errors.js';
import { parseMarker } from './marker.js';
import { isAlive, type Entry, type Identity, type ProcessTable, type Watch } from './table.js';

const FORKED_ONLY_FLAG = 0x40;
const KERNEL_THREAD_FLAG = 0x200000;
const MAX_LISTINGS = 3;
/** Up to this many unknown pids are cheaper to try one by one than to find in a listing. */
const MAX_TRIED_PIDS = 64;
/** The kernel's own counter. A container's /proc/loadavg may be an imitation that lags. */
const EXACT_LAST_PID = '/proc/sys/kernel/ns_last_pid';
const DIGIT_ZERO = 0x30;

const scratch = Buffer.allocUnsafeSlow(64 * 1024);

/** Null if the file is gone or closed to us. Any other failure must not be taken for a dead process. */
function readText(path: string): string | null {
  let fd: number | undefined;
  try {
    fd = openSync(path, 'r');
    const length = readSync(fd, scratch, 0, scratch.length, null);
    const head = scratch.toString('latin1', 0, length);
    return length < scratch.length ? head : head + readFileSync(fd, 'latin1');
  } catch (error) {
    if (['ENOENT', 'ESRCH', 'EACCES', 'EPERM'].includes(codeOf(error) ?? '')) return null;
    throw error;
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

/** Reads /proc through an index, so that a search costs a look at the new processes only. */
export class ProcTable implements ProcessTable {
  readonly kind = 'proc';
  /** Null for a zombie, a thread or a kernel thread. It may still hold processes that have ended. */
  readonly #index = new Map<number, Entry | null>();
  /** To be read again: the pid may have a new owner, or its empty environment may be that of an exec under way. */
  readonly #unsettled = new Set<number>();
  readonly #pidMax = Number(readText('/proc/sys/kernel/pid_max') ?? 32_768);
  readonly #exact = Number(readText(EXACT_LAST_PID)) > 0;
  #forks = 0;
  #lastPid = 0;
  /** The counter at the last two rounds of `warm`. A fork shows in /proc a little after it has taken its pid. */
  #warmedAt: readonly [older: number, newer: number] = [0, 0];

  constructor(private readonly variable: string) {}

  select(wanted: (entry: Entry) => boolean): Entry[] {
    const fresh = new Set<number>();
    this.#forgetReusable();
    if (!this.#tryNewPids(fresh)) this.#list(fresh);
    const found: Entry[] = [];
    this.#index.forEach((entry, pid) => {
      if (!entry || !wanted(entry)) return;
      const now = fresh.has(pid) ? entry : this.read(pid);
      if (now && wanted(now)) found.push(now);
    });
    return found;
  }

  read(pid: number): Entry | null {
    // Asked first, because an exception costs far more.
    const stat = existsSync(`/proc/${pid}`) ? readText(`/proc/${pid}/stat`) : null;
    const entry = stat ? this.#inspect(pid, stat) : null;
    if (stat) this.#index.set(pid, entry);
    else this.#index.delete(pid);
    if (!entry) this.#unsettled.delete(pid);
    return entry;
  }

  commandLine(pid: number): string {
    const raw = Buffer.from(readText(`/proc/${pid}/cmdline`) ?? '', 'latin1');
    return raw.toString().replaceAll('\0', ' ').trim();
  }

  watch(identity: Identity): Watch {
    const exact = (): boolean => isAlive(this, identity);
    let fd: number;
    try {
      // An open file stays with its process when the pid is reused, and statm is the cheapest one to read.
      fd = openSync(`/proc/${identity.pid}/statm`, 'r');
    } catch {
      return { alive: exact, close: () => undefined };
    }
    const same = exact();
    const hasMemory = (): boolean => {
      try {
        return readSync(fd, scratch, 0, 1, 0) === 1 && scratch[0] !== DIGIT_ZERO;
      } catch {
        return false;
      }
    };
    return { alive: () => same && (hasMemory() || exact()), close: () => closeSync(fd) };
  }

  likelyNextPid(): number {
    const last = this.#readLastPid();
    return last > 0 ? last + 1 : 0;
  }

  warm(): void {
    this.#forgetReusable();
    this.#list(new Set());
    this.#warmedAt = [this.#warmedAt[1], this.#lastPid];
  }

  #readLastPid(): number {
    return Number((this.#exact ? readText(EXACT_LAST_PID) : readText('/proc/loadavg')?.split(' ')[4]) ?? 0);
  }

  /** Brings the index up to date by trying each pid that was handed out lately. False if that takes a listing. */
  #tryNewPids(fresh: Set<number>): boolean {
    const [from] = this.#warmedAt;
    const to = this.#lastPid;
    if (!this.#exact || from === 0 || to - from > this.#index.size + MAX_TRIED_PIDS) return false;
    const due = [...this.#unsettled];
    for (let pid = from + 1; pid <= to; pid++) if (!this.#index.has(pid)) due.push(pid);
    if (due.length > MAX_TRIED_PIDS) return false;
    for (const pid of due) if (this.read(pid)) fresh.add(pid);
    // One that ended before we could read it may have left a child with a later pid.
    return this.#readLastPid() === to;
  }

  /** Brings the index up to date from a listing, and adds to `fresh` the pids that it read to do so. */
  #list(fresh: Set<number>): void {
    for (let listing = 1, again = true; again && listing <= MAX_LISTINGS; listing++) {
      again = false;
      const listed = new Set<number>();
      for (const name of readdirSync('/proc')) {
        const pid = Number(name);
        if (!(pid > 0)) continue;
        listed.add(pid);
        if ((this.#index.has(pid) && !this.#unsettled.has(pid)) || fresh.has(pid)) continue;
        fresh.add(pid);
        // One that ended before we could read it may have left a child that this listing was too early for.
        if (!this.read(pid)) again = true;
      }
      for (const pid of this.#index.keys()) {
        if (listed.has(pid)) continue;
        this.#index.delete(pid);
        this.#unsettled.delete(pid);
      }
    }
  }

  /** Pids are handed out in a circle: those that the kernel has passed since the last look may have new owners. */
  #forgetReusable(): void {
    const forks = Number(/\nprocesses (\d+)/.exec(readText('/proc/stat') ?? '')?.[1] ?? 0);
    const [from, to] = [this.#lastPid, this.#readLastPid()];
    const lapped = !(forks > 0 && to > 0) || forks - this.#forks > this.#pidMax / 4;
    this.#forks = forks;
    this.#lastPid = to;
    if (lapped || to < from) this.#warmedAt = [0, 0];
    if (from === to && !lapped) return;
    this.#index.forEach((_, pid) => {
      const passed = from <= to ? pid > from && pid <= to : pid > from || pid <= to;
      if (lapped || passed) this.#unsettled.add(pid);
    });
  }

  #inspect(pid: number, stat: string): Entry | null {
    // The name, in brackets, may itself hold spaces and brackets.
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ', 36);
    const flags = Number(fields[6]);
    // The first thread shows as a zombie while the others still hold the files, a listening port among them.
    const dead = (fields[0] === 'Z' || fields[0] === 'X') && Number(fields[17]) <= 1;
    // A later thread is in no listing, but answers to its id. It alone has no signal to send when it exits.
    if (dead || flags & KERNEL_THREAD_FLAG || fields[35] === '-1') return null;

    const start = Number(fields[19]);
    const environ = readText(`/proc/${pid}/environ`);
    const before = this.#index.get(pid);
    // A process that is dying, or that wrote its title over its environment, is still the one that we knew.
    const marker = this.#markerIn(environ ?? '') ?? (before?.start === start ? before.marker : null);
    const forkedOnly = (flags & FORKED_ONLY_FLAG) !== 0;
    if (environ === '') this.#unsettled.add(pid);
    else this.#unsettled.delete(pid);
    return { pid, start, group: Number(fields[2]), session: Number(fields[3]), marker, forkedOnly };
  }

  #markerIn(environ: string): Entry['marker'] {
    const at = `\0${environ}`.indexOf(`\0${this.variable}=`);
    if (at < 0) return null;
    const value = environ.slice(at + this.variable.length + 1).split('\0', 1)[0] ?? '';
    // Copied, because a slice would keep the whole environment in memory.
    return parseMarker(Buffer.from(value, 'latin1').toString('latin1'));
  }
}
