import { setFlagsFromString } from 'node:v8';

const LOOK_MS = 150;
/** The share of its time for which the event loop works: above the first it turns busy, and below the second calm. */
const BUSY_SHARE = 0.8;
const CALM_SHARE = 0.2;
/** Counted in CPU time, because on a starved machine a little work looks busy for long. */
const WORTH_THE_MEMORY_CPU_MS = 250;
/** Starting every target is busy work too, but it is soon over. */
const START_UP_CPU_MS = 2000;

/**
 * V8 reads each of these whenever it decides, so they are safe to set in a running process. Flags that it reads once
 * are not: those for the collector's threads abort it.
 */
const FLAGS = {
  idle: [
    // Loading modules would otherwise double the young generation several times.
    '--semi-space-growth-factor=1',
    '--optimize-for-size',
    '--heap-growing-percent=0',
    // While the daemon waits on the kernel, the compilers hold more memory than their code saves time.
    '--no-opt',
    '--no-maglev',
    '--no-sparkplug',
  ],
  busy: [
    '--semi-space-growth-factor=2',
    '--no-optimize-for-size',
    // Left to itself, V8 lets the heap grow to four times what is alive.
    '--heap-growing-percent=30',
    '--opt',
    '--sparkplug',
  ],
};

function apply(flags: readonly string[]): void {
  for (const flag of flags) setFlagsFromString(flag);
}

function cpuMs(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

/** Trades throughput for a small process, which also forks faster. Children inherit none of it. */
export function favourMemory(): void {
  // Until the modules are loaded, this one costs many collections and saves no memory.
  apply(FLAGS.idle.filter((flag) => flag !== '--optimize-for-size'));
}

/** From now on V8 has its compilers and a roomy heap whenever the process is busy, as in a flood of diagnoses. */
export function favourSpeedWhenBusy(): void {
  apply(FLAGS.idle);
  let last = performance.eventLoopUtilization();
  let fastFromCpuMs = cpuMs() + START_UP_CPU_MS;
  let fast = false;
  setInterval(() => {
    const now = performance.eventLoopUtilization();
    const busy = performance.eventLoopUtilization(now, last).utilization > (fast ? CALM_SHARE : BUSY_SHARE);
    last = now;
    if (!busy) fastFromCpuMs = cpuMs() + WORTH_THE_MEMORY_CPU_MS;
    const worthIt = busy && cpuMs() >= fastFromCpuMs;
    if (worthIt === fast) return;
    fast = worthIt;
    apply(fast ? FLAGS.busy : FLAGS.idle);
  }, LOOK_MS).unref();
}
