import { formatDuration } from '../../text/duration.js';
import type { Activity, ContainerMeasures, MachineMeasures, Measures, Resource, Signals, User } from './signals.js';
import { isCrowded, isSurge, isThrottled, starvedSpan, total, type ResourceName } from './thresholds.js';

const NAMED_MAX = 3;
/** Of all use of a resource: a smaller user is not worth naming. */
const NAMED_SHARE = 0.05;

const percent = (share: number): string => `${Math.round(share * 100)}%`;
const mib = (bytes: number): string => `${Math.round(bytes / 2 ** 20)} MiB`;
const perSecond = (rate: number): number => Number(rate.toFixed(rate < 10 ? 1 : 0));

const RESOURCES: Record<ResourceName, { readonly noun: string; readonly amount: (value: number) => string }> = {
  cpu: { noun: 'CPU', amount: (cores) => `${percent(cores)} of a core` },
  memory: { noun: 'memory', amount: (bytes) => `${mib(bytes)} of memory` },
  io: { noun: 'I/O', amount: (bytes) => `${mib(bytes)} a second of disk I/O` },
};

export function symptomFact({ symptom: { kind, detail, tookMs } }: Signals): string {
  if (kind === 'failing-routes') return `its requests are failing: ${detail}`;
  if (kind !== 'slow') return `its probe failed: ${detail}`;
  return tookMs === null ? 'its probe was slow' : `its probe took ${formatDuration(tookMs)}`;
}

export function cpuFact({ cpuMs, waitMs, spanMs }: Activity): string {
  const waited = waitMs >= 1 ? `waited ${formatDuration(waitMs)} for a CPU` : 'had no work waiting for a CPU';
  return `in ${formatDuration(spanMs)} it ran for ${formatDuration(cpuMs)} and ${waited}`;
}

export function blockedFact({ now }: Measures): string {
  return `${now.blockedThreads} of its threads stayed in uninterruptible sleep, as on a disk or a network mount`;
}

export function rateFacts({ rate }: Signals): string[] {
  if (!rate) return [];
  const usual = rate.usual === null ? '' : `, where ${perSecond(rate.usual)} is usual`;
  return [`it gets ${perSecond(rate.recent)} requests a second${usual}`];
}

/** Only what is out of the ordinary. */
export function loadFacts(measures: Measures, signals: Signals): string[] {
  const clients = isCrowded(measures) ? measures.clients : null;
  return [
    ...(clients || isSurge(signals.rate) ? rateFacts(signals) : []),
    ...(clients ? [`port ${clients.port} has ${clients.open} connections, ${clients.waiting} of them waiting`] : []),
  ];
}

/** How the target suffers, and who has the resource. */
export function shortageFacts(of: ResourceName, measures: Measures, signals: Signals): string[] {
  return [...sufferingFacts(of, measures, signals), ...userFacts(of, measures[of])];
}

export function containerFacts({ cores, runnable, throttledShare }: ContainerMeasures): string[] {
  const ready = runnable === null ? '' : `, with ${runnable} of its threads ready to run`;
  return [`its container uses ${RESOURCES.cpu.amount(cores)}${ready}`, ...quotaFacts(throttledShare)];
}

export function machineFacts(of: ResourceName, machine: MachineMeasures): string[] {
  const queue = `${perSecond(machine.runnablePerCpu)} threads are ready to run for each CPU`;
  return [...(of === 'cpu' ? [queue] : []), ...userFacts(of, machine[of])];
}

export function longProbeFacts({ longProbe }: Signals): string[] {
  if (!longProbe) return [];
  const took = formatDuration(longProbe.tookMs);
  return [`a probe that was given more time ${longProbe.answered ? 'passed' : 'failed too,'} after ${took}`];
}

export function quotaFacts(throttledShare: number): string[] {
  return isThrottled(throttledShare) ? [`its CPU quota ran out in ${percent(throttledShare)} of periods`] : [];
}

export function userFacts(of: ResourceName, { own, managed, strangers, unseen, pressure }: Resource): string[] {
  const { noun, amount } = RESOURCES[of];
  const least = NAMED_SHARE * (own + total(managed) + total(strangers) + unseen);
  const matters = (value: number): boolean => value > 0 && value >= least;
  const largest = (users: readonly User[]): User[] => users.slice(0, NAMED_MAX);
  const names = largest(strangers).map(({ name }) => name);
  return [
    ...largest(managed)
      .filter((user) => matters(user.amount))
      .map((user) => `the target ${user.name} uses ${amount(user.amount)}`),
    ...(matters(total(strangers))
      ? [`processes that are not managed here use ${amount(total(strangers))}, led by ${names.join(', ')}`]
      : []),
    ...(matters(unseen) ? [`${amount(unseen)} goes to no visible process: another container, or the host`] : []),
    ...(matters(own) ? [`it uses ${amount(own)} itself`] : []),
    ...(pressure === null ? [] : [`${noun} pressure on the machine is ${percent(pressure)}`]),
  ];
}

function sufferingFacts(of: ResourceName, measures: Measures, signals: Signals): string[] {
  const { now, memory, throttledShare } = measures;
  switch (of) {
    case 'cpu':
      return [cpuFact(starvedSpan(measures, signals) ?? now), ...quotaFacts(throttledShare)];
    case 'memory':
      return [
        `it had ${now.majorFaults} major page faults in ${formatDuration(now.spanMs)}`,
        ...(memory.availableShare === null ? [] : [`${percent(memory.availableShare)} of memory is available`]),
      ];
    case 'io':
      return [blockedFact(measures)];
  }
}
