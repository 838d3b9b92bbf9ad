import { eachInTurns } from '../../sys/own-turn.js';
import { containerIdsOf } from './cgroup.js';
import type { MachineSample, ProcessSample } from './machine.js';

const DEPTH_MAX = 64;

export type Owners = ReadonlyMap<number, string>;

/** A process and its ancestors, nearest first. Pids reused during a scan could make a circle of them. */
export function* lineOf(start: ProcessSample, { processes }: MachineSample): Generator<ProcessSample> {
  let each: ProcessSample | undefined = start;
  for (let depth = 0; each && depth < DEPTH_MAX; depth++, each = processes.get(each.parent)) yield each;
}

/**
 * The target of each pid that has one. `containers` gives targets by container id. The engine's own pid for a container
 * means nothing in another pid namespace or on another machine, so its processes are known by their cgroup.
 */
export async function ownersIn(
  proc: string,
  machine: MachineSample,
  leaders: ReadonlyMap<number, string>,
  containers: ReadonlyMap<string, string>,
): Promise<Owners> {
  const byCgroup = ({ pid }: ProcessSample): string | null => {
    const ids = containers.size === 0 ? [] : containerIdsOf(`${proc}/${pid}`);
    return ids.map((id) => containers.get(id)).findLast(Boolean) ?? null;
  };
  const owners = new Map<number, string>();
  await eachInTurns(machine.processes.values(), (each) => {
    const owner = ownerOf(each, machine, leaders) ?? byCgroup(each);
    if (owner !== null) owners.set(each.pid, owner);
  });
  return owners;
}

export function membersOf(target: string, owners: Owners, { processes }: MachineSample): ProcessSample[] {
  return [...processes.values()].filter(({ pid }) => owners.get(pid) === target);
}

/** The target that a process works for: that of the nearest leader above it, or of its session if it is an orphan. */
function ownerOf(member: ProcessSample, machine: MachineSample, leaders: ReadonlyMap<number, string>): string | null {
  let bySession: string | undefined;
  for (const { pid, session } of lineOf(member, machine)) {
    const name = leaders.get(pid);
    if (name !== undefined) return name;
    bySession ??= leaders.get(session);
  }
  return bySession ?? null;
}
