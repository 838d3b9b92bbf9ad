import { readdirSync, readFileSync } from 'node:fs';
import { shimsOf } from '../rigs/processes.js';

const read = (path) => readFileSync(`/proc/${path}`, 'latin1');
const mib = (text, field) => Number(new RegExp(`^${field}:\\s+(\\d+) kB`, 'm').exec(text)[1]) / 1024;

export function memoryOf(pid) {
  const rollup = read(`${pid}/smaps_rollup`);
  return { rss: mib(rollup, 'Rss'), pss: mib(rollup, 'Pss') };
}

/** The most that was ever resident, which the kernel keeps, so no peak falls between two readings. */
export const peakMibOf = (pid) => mib(read(`${pid}/status`), 'VmHWM');

/** The time for which all its threads have run. */
export function cpuMsOf(pid) {
  const ranNs = (thread) => Number(read(`${pid}/task/${thread}/schedstat`).split(' ')[0]);
  return readdirSync(`/proc/${pid}/task`).reduce((sum, thread) => sum + ranNs(thread), 0) / 1e6;
}

/** The same for a site's daemon and its shims together. */
export function cpuMsOfSite(site) {
  return [site.daemon.pid, ...shimsOf(site.stateDir)].reduce((sum, pid) => sum + cpuMsOf(pid), 0);
}

/** The processes that a supervisor has started for its own ends: all its descendants but those that run `work`. */
export function helpersOf(pid, work) {
  const children = new Map();
  for (const name of readdirSync('/proc').filter((name) => /^\d+$/.test(name))) {
    const [, command, state, parent] = /\((.*)\) (\S) (\d+)/s.exec(unlessGone(() => read(`${name}/stat`)) ?? '') ?? [];
    if (command === undefined || command === work || state === 'Z') continue;
    children.set(Number(parent), [...(children.get(Number(parent)) ?? []), Number(name)]);
  }
  const below = (parent) => (children.get(parent) ?? []).flatMap((child) => [child, ...below(child)]);
  return below(pid);
}

export function unlessGone(look) {
  try {
    return look();
  } catch {
    return null;
  }
}
