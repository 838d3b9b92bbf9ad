import { closeSync, constants, fstatSync, openSync, readFileSync, readSync, statSync } from 'node:fs';
import type { Observation } from '../contracts/observation.js';
import { codeOf, messageOf } from '../text/errors.js';
import { TICK_MS, uptimeMs } from './boot.js';
import { pidExists } from './signals.js';

/** How long a writer may take between creating the file and finishing its first line. */
const WRITING_MS = 1000;
/** The boot time comes in whole seconds, and some file systems round their times down. */
const CLOCK_SLACK_MS = 3000;
const KERNEL_THREAD_FLAG = 0x200000;
const READ_MAX_BYTES = 1024;
const PID_MAX = 2 ** 31 - 1;
const PATHS_MAX = 10_000;
const FIRST_LINE = /^\s*(\d+)[ \t]*([\r\n\0]|$)/;

interface Content {
  readonly text: string;
  readonly inode: number;
  readonly writtenAtMs: number;
}

/** One run of a process. */
interface Run {
  readonly pid: number;
  /** Null where /proc does not show the process. */
  readonly startTicks: number | null;
  readonly instance: string;
}

/** What is known of one writing of a file. */
interface Writing {
  readonly content: Content;
  /** In uptime. */
  readonly completeAtMs: number;
  /** Who has the pid is settled once for each writing: no later process can be the one that it meant. */
  owner: 'unsettled' | 'found' | 'gone';
}

interface Memory {
  writing?: Writing;
  last?: Run;
}

/** Observes processes that somebody else started. It sends them no signal but 0, which is not delivered. */
export class Pidfiles {
  readonly #memories = new Map<string, Memory>();

  constructor(private readonly procFolder = '/proc') {}

  observe(path: string): Observation {
    const memory = this.#memoryOf(path);
    try {
      const content = readContent(path);
      return content ? this.#judge(path, memory, writingOf(memory, content)) : dead(memory, `${path} does not exist`);
    } catch (error) {
      return unknown(`cannot use ${path}: ${codeOf(error) === 'EACCES' ? 'permission denied' : messageOf(error)}`);
    }
  }

  #judge(path: string, memory: Memory, writing: Writing): Observation {
    const { text, writtenAtMs } = writing.content;
    const [, digits, lineEnd] = FIRST_LINE.exec(text) ?? [];
    const pid = Number(digits);
    const empty = text.trim() === '';
    // With no line end, 12 may be the start of 1234, unless it is the pid that we know.
    const unfinished = empty || (lineEnd === '' && pid !== memory.last?.pid);
    if (unfinished && uptimeMs() < writing.completeAtMs) return unknown(`${path} may still be being written`);
    if (empty) return dead(memory, `${path} is empty`);
    if (pid === 1) return unknown(`${path} holds pid 1, which names another process in each pid namespace`);
    if (!(pid > 1 && pid <= PID_MAX)) return unknown(`the first line of ${path} is not a pid`);

    const startTicks = this.#startOf(pid);
    if (startTicks === undefined) {
      writing.owner = 'gone';
      return dead(memory, `process ${pid} has ended`);
    }
    const isLast = memory.last?.pid === pid && memory.last.startTicks === startTicks;
    if (writing.owner === 'unsettled') {
      const known = isLast && startTicks !== null;
      writing.owner = known || !this.#beganAfter(startTicks, writtenAtMs) ? 'found' : 'gone';
      const instance = `${pid}@${startTicks ?? Math.round(writtenAtMs)}`;
      if (writing.owner === 'found') memory.last = { pid, startTicks, instance };
    } else if (!isLast) {
      writing.owner = 'gone';
    }
    return writing.owner === 'found'
      ? { state: 'running', instance: memory.last?.instance, pid: memory.last?.pid }
      : dead(memory, `pid ${pid} now belongs to another process`);
  }

  /** In ticks since boot. Undefined if there is no such process, and null if there is one that /proc does not show. */
  #startOf(pid: number): number | null | undefined {
    let stat: string;
    try {
      stat = readFileSync(`${this.procFolder}/${pid}/stat`, 'latin1');
    } catch (error) {
      // Running out of descriptors must not be taken for a death.
      if (!['ENOENT', 'ESRCH', 'EACCES', 'EPERM'].includes(codeOf(error) ?? '')) throw error;
      return pidExists(pid) ? null : undefined;
    }
    // The name, in brackets, may itself hold spaces and brackets.
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ', 20);
    // A first thread that has ended shows as a zombie while the others work on.
    const ended = (fields[0] === 'Z' || fields[0] === 'X') && Number(fields[17]) <= 1;
    return ended || Number(fields[6]) & KERNEL_THREAD_FLAG ? undefined : Number(fields[19]);
  }

  #beganAfter(startTicks: number | null, writtenAtMs: number): boolean {
    if (startTicks === null) return false;
    const bootSeconds = Number(/^btime (\d+)/m.exec(readFileSync(`${this.procFolder}/stat`, 'latin1'))?.[1]);
    return bootSeconds * 1000 + startTicks * TICK_MS > writtenAtMs + CLOCK_SLACK_MS;
  }

  #memoryOf(path: string): Memory {
    const memory = this.#memories.get(path) ?? {};
    this.#memories.set(path, memory);
    const [oldest] = this.#memories.keys();
    if (oldest !== undefined && this.#memories.size > PATHS_MAX) this.#memories.delete(oldest);
    return memory;
  }
}

function dead({ last }: Memory, detail: string): Observation {
  return { state: 'dead', detail, ...(last && { instance: last.instance }) };
}

function unknown(detail: string): Observation {
  return { state: 'unknown', detail };
}

function writingOf(memory: Memory, content: Content): Writing {
  const { text, inode, writtenAtMs } = content;
  const before = memory.writing;
  if (before?.content.text === text && before.content.inode === inode && before.content.writtenAtMs === writtenAtMs) {
    return before;
  }
  const ageMs = Math.max(0, Date.now() - writtenAtMs);
  memory.writing = { content, completeAtMs: uptimeMs() - ageMs + WRITING_MS, owner: 'unsettled' };
  return memory.writing;
}

/** The start of the file, or null if there is none. */
function readContent(path: string): Content | null {
  let fd: number | undefined;
  try {
    // Merely opening a FIFO or a device has effects. The flag covers one that is swapped in after this look.
    if (!statSync(path).isFile()) throw new Error('it is not a regular file');
    fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    const buffer = Buffer.allocUnsafe(READ_MAX_BYTES);
    const bytes = buffer.subarray(0, readSync(fd, buffer, 0, READ_MAX_BYTES, 0));
    const { ino, mtimeMs } = fstatSync(fd);
    const encoding = bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf16le' : 'utf8';
    return { text: bytes.toString(encoding), inode: ino, writtenAtMs: mtimeMs };
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return null;
    throw error;
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}
