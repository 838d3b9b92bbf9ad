import { eachInTurns } from '../../sys/own-turn.js';
import { idsIn, readText } from '../../sys/processes/proc.js';
import type { ProcessSample } from './machine.js';
import { numberAfter, wordAfter } from './proc.js';
import type { Activity } from './signals.js';
import { countServed, type Connections } from './sockets.js';

const THREADS_MAX = 4096;
/** A timer's callback takes a fraction of this. */
const WORK_PER_WAKE_MS = 2;
/** A thread that must wait this long each time that it wakes is starved, however little it has to do. */
const WAIT_PER_WAKE_MS = 200;
/** The threads of a runtime wake each other with reads and writes of up to this size. */
const WAKE_UP_BYTES = 8;

interface Thread {
  readonly state: string;
  readonly runMs: number;
  readonly waitMs: number;
  readonly sleeps: number;
}

interface Counters {
  readonly majorFaults: number;
  /** Bytes beyond what wake-ups account for, so these may fall as well as rise. Null if they are closed to us. */
  readonly data: { readonly read: number; readonly written: number } | null;
}

export interface TreeSample {
  readonly atMs: number;
  readonly threads: ReadonlyMap<number, Thread>;
  readonly processes: ReadonlyMap<number, Counters>;
  readonly connections: Connections;
}

/** Null if the kernel keeps no scheduler statistics, or the processes have ended. */
export async function readTree(
  proc: string,
  members: readonly ProcessSample[],
  readConnections: () => Promise<Connections>,
): Promise<TreeSample | null> {
  const folders = new Map<number, string>();
  const processes = new Map<number, Counters>();
  await eachInTurns(members.slice(0, THREADS_MAX), ({ pid, majorFaults }) => {
    processes.set(pid, { majorFaults, data: dataOf(readText(`${proc}/${pid}/io`)) });
    for (const id of idsIn(`${proc}/${pid}/task`)) {
      if (folders.size < THREADS_MAX) folders.set(id, `${proc}/${pid}/task/${id}`);
    }
  });
  let atMs = 0;
  const threads = new Map<number, Thread>();
  await eachInTurns(folders, ([id, folder]) => {
    atMs ||= performance.now();
    const thread = readThread(folder);
    if (thread) threads.set(id, thread);
  });
  return threads.size === 0 ? null : { atMs, threads, processes, connections: await readConnections() };
}

function readThread(folder: string): Thread | null {
  const [runNs, waitNs] = readText(`${folder}/schedstat`).split(' ').map(Number);
  const status = readText(`${folder}/status`);
  const state = wordAfter(status, 'State:');
  if (runNs === undefined || waitNs === undefined || state === null) return null;
  const sleeps = numberAfter(status, 'voluntary_ctxt_switches:') ?? 0;
  return { state, runMs: runNs / 1e6, waitMs: waitNs / 1e6, sleeps };
}

function dataOf(io: string): Counters['data'] {
  const beyondWakeUps = (bytes: string, calls: string): number =>
    (numberAfter(io, bytes) ?? 0) - WAKE_UP_BYTES * (numberAfter(io, calls) ?? 0);
  return io === '' ? null : { read: beyondWakeUps('rchar:', 'syscr:'), written: beyondWakeUps('wchar:', 'syscw:') };
}

export function activityBetween(from: TreeSample, to: TreeSample): Activity {
  const spanMs = to.atMs - from.atMs;
  const sums = { cpuMs: 0, workMs: 0, waitMs: 0, blockedThreads: 0, majorFaults: 0 };
  for (const [id, thread] of to.threads) {
    const earlier = from.threads.get(id) ?? { state: '', runMs: 0, waitMs: 0, sleeps: 0 };
    const runMs = Math.min(spanMs, Math.max(0, thread.runMs - earlier.runMs));
    const sleeps = Math.max(0, thread.sleeps - earlier.sleeps);
    // The kernel adds a wait only when it ends, so a thread that never gets a CPU shows none.
    const neverSlept = earlier.state === 'R' && thread.state === 'R' && sleeps === 0;
    const waitMs = Math.min(spanMs - runMs, neverSlept ? Infinity : Math.max(0, thread.waitMs - earlier.waitMs));
    const wakes = Math.max(1, sleeps);
    sums.cpuMs += runMs;
    if (earlier.state === 'D' && thread.state === 'D') sums.blockedThreads++;
    // On a loaded machine a hung process's timers wait too, and that is not why it does not answer.
    if (runMs / wakes < WORK_PER_WAKE_MS && waitMs / wakes < WAIT_PER_WAKE_MS) continue;
    sums.workMs += runMs;
    sums.waitMs += waitMs;
  }
  let exchanged: boolean | null = null;
  for (const [pid, { majorFaults, data }] of to.processes) {
    const earlier = from.processes.get(pid);
    sums.majorFaults += Math.max(0, majorFaults - (earlier?.majorFaults ?? 0));
    if (data && earlier?.data) exchanged ||= data.read > earlier.data.read && data.written > earlier.data.written;
  }
  return { spanMs, ...sums, exchanged, connectionsServed: countServed(from.connections, to.connections) };
}
