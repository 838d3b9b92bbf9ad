import { readText } from '../../sys/processes/proc.js';
import { numberAfter } from './proc.js';

interface Periods {
  readonly all: number;
  readonly throttled: number;
}

/** By the path of each cgroup whose CPU quota applies to a process. */
export type Quotas = ReadonlyMap<string, Periods>;

export interface Throttling {
  readonly group: string;
  readonly share: number;
}

/** The cgroup that governs the CPU of the process in `folder`, as a path under the cgroup mount. */
export function cgroupOf(folder: string): string | null {
  const text = readText(`${folder}/cgroup`);
  const legacy = /^\d+:(?:\w+,)*cpu(?:,\w+)*:(.*)$/m.exec(text)?.[1];
  const path = legacy === undefined ? /^0::(.*)$/m.exec(text)?.[1] : `/cpu${legacy}`;
  // One outside our cgroup namespace is given by way of "..", and is not mounted here.
  return path === undefined || path.includes('/..') ? null : path.replace(/\/$/, '');
}

/** The container ids in the cgroup paths of the process in `folder`. Podman's monitor is named for one, and is outside it. */
export function containerIdsOf(folder: string): string[] {
  return readText(`${folder}/cgroup`).match(/(?<!conmon-)\b[0-9a-f]{64}\b/g) ?? [];
}

export function readQuotas(mount: string, group: string | null): Quotas {
  const quotas = new Map<string, Periods>();
  for (const parts = group?.split('/') ?? []; parts.length > 0; parts.pop()) {
    const path = parts.join('/');
    const stat = readText(`${mount}${path}/cpu.stat`);
    const all = numberAfter(stat, 'nr_periods ');
    if (all) quotas.set(path, { all, throttled: numberAfter(stat, 'nr_throttled ') ?? 0 });
  }
  return quotas;
}

/** The quota that ran out most often. */
export function throttlingBetween(from: Quotas, to: Quotas): Throttling {
  let worst = { group: '', share: 0 };
  for (const [group, { all, throttled }] of to) {
    const earlier = from.get(group);
    const share = earlier && all > earlier.all ? (throttled - earlier.throttled) / (all - earlier.all) : 0;
    if (share > worst.share) worst = { group, share };
  }
  return worst;
}
