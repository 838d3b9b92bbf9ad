import { TICK_MS } from '../../sys/boot.js';
import { eachInTurns } from '../../sys/own-turn.js';
import { idsIn, readText, type Entry } from '../../sys/processes/proc.js';
import { numberAfter } from './proc.js';
import type { ResourceName } from './thresholds.js';

const PROCESSES_MAX = 32_768;
/** Targets that fail within this of each other share a sample. It must be shorter than their window. */
const FRESH_MS = 150;
/** In percent. Under it, nobody's I/O is worth a second file for each process. */
const IO_PRESSURE_MIN = 1;

export interface ProcessSample extends Pick<Entry, 'pid' | 'name' | 'parent' | 'session'> {
  readonly state: string;
  readonly threads: number;
  readonly startTicks: number;
  /** With that of the children it has reaped, so that a run of short commands is seen. */
  readonly cpuMs: number;
  readonly majorFaults: number;
  readonly residentPages: number;
  /** Null if it was not read. */
  readonly diskBytes: number | null;
}

export interface MachineSample {
  readonly atMs: number;
  readonly processes: ReadonlyMap<number, ProcessSample>;
  /** By CPU number, with the time that a hypervisor took. */
  readonly busyMs: ReadonlyMap<number, number>;
  /** Threads that run or are ready to, other than the one that is reading. */
  readonly runnable: number;
  readonly stalledMs: Readonly<Record<ResourceName, number | null>>;
  readonly memory: { readonly totalBytes: number; readonly availableBytes: number } | null;
  readonly pageBytes: number;
}

/** Reads the whole machine, once for all who ask at about the same time. */
export class MachineSampler {
  #shared: Promise<MachineSample> | null = null;

  constructor(private readonly proc: string) {}

  sample(): Promise<MachineSample> {
    this.#shared ??= readMachine(this.proc).finally(() => setTimeout(() => (this.#shared = null), FRESH_MS).unref());
    return this.#shared;
  }
}

async function readMachine(proc: string): Promise<MachineSample> {
  const pressure = (name: ResourceName): string => readText(`${proc}/pressure/${name}`);
  const io = pressure('io');
  const withDisk = Number(/avg10=(\S+)/.exec(io)?.[1]) >= IO_PRESSURE_MIN;
  const processes = new Map<number, ProcessSample>();
  const stat = readText(`${proc}/stat`);
  const sample = {
    atMs: performance.now(),
    processes,
    busyMs: busyTimes(stat),
    runnable: (numberAfter(stat, 'procs_running ') ?? 1) - 1,
    stalledMs: { cpu: stalledMs(pressure('cpu')), memory: stalledMs(pressure('memory')), io: stalledMs(io) },
    memory: memoryOf(readText(`${proc}/meminfo`)),
    pageBytes: (numberAfter(readText(`${proc}/self/smaps`, 1024), 'KernelPageSize:') ?? 4) * 1024,
  };
  await eachInTurns(idsIn(proc).slice(0, PROCESSES_MAX), (pid) => {
    const found = readProcess(proc, pid, withDisk);
    if (found) processes.set(pid, found);
  });
  return sample;
}

export function readProcess(proc: string, pid: number, withDisk = false): ProcessSample | null {
  const stat = readText(`${proc}/${pid}/stat`);
  if (stat === '') return null;
  // The name, in brackets, may itself hold spaces and brackets.
  const nameEnd = stat.lastIndexOf(')');
  const fields = stat.slice(nameEnd + 2).split(' ', 22);
  const field = (at: number): number => Number(fields[at]);
  const io = withDisk ? readText(`${proc}/${pid}/io`) : '';
  return {
    pid,
    name: stat.slice(stat.indexOf('(') + 1, nameEnd),
    state: fields[0] ?? '',
    parent: field(1),
    session: field(3),
    threads: field(17),
    startTicks: field(19),
    cpuMs: (field(11) + field(12) + field(13) + field(14)) * TICK_MS,
    majorFaults: field(9),
    residentPages: field(21),
    diskBytes: io === '' ? null : (numberAfter(io, 'read_bytes:') ?? 0) + (numberAfter(io, 'write_bytes:') ?? 0),
  };
}

function busyTimes(stat: string): Map<number, number> {
  const times = new Map<number, number>();
  for (const [, cpu, line = ''] of stat.matchAll(/^cpu(\d+) (.*)$/gm)) {
    const [user = 0, nice = 0, system = 0, , , irq = 0, softirq = 0, steal = 0] = line.split(' ').map(Number);
    times.set(Number(cpu), (user + nice + system + irq + softirq + steal) * TICK_MS);
  }
  return times;
}

function stalledMs(pressure: string): number | null {
  const micros = /^some .*total=(\d+)/.exec(pressure)?.[1];
  return micros === undefined ? null : Number(micros) / 1000;
}

function memoryOf(meminfo: string): MachineSample['memory'] {
  const [totalKib, availableKib] = [numberAfter(meminfo, 'MemTotal:'), numberAfter(meminfo, 'MemAvailable:')];
  return totalKib && availableKib !== null
    ? { totalBytes: totalKib * 1024, availableBytes: availableKib * 1024 }
    : null;
}
