import { fileURLToPath } from 'node:url';
import type { Host } from '../../sys/processes/host.js';
import { newInstance, type Marker } from '../../sys/processes/marker.js';
import type { Identity, TableKind } from '../../sys/processes/table.js';
import type { Aspects } from './launch.js';
import { spawnMarked, type Command } from './spawn.js';
import { ProcessTree, type StopSettings } from './tree.js';

/** Leaves the daemon time to end the lease itself. */
const MARGIN_MS = 500;
const PLAN_VARIABLE = 'REMEDYD_UNDO_';
/** Linux refuses a variable over 128 KiB. */
const PLAN_PART_CHARS = 100_000;
const SCRIPT = fileURLToPath(new URL('keeper-main.js', import.meta.url));

/** All that a keeper needs to undo a shed. It may hold secrets, so it travels in the environment. */
export interface Plan {
  readonly stateDir: string;
  readonly variable: string;
  readonly table: TableKind;
  readonly target: string;
  readonly leader: Identity | null;
  /** Null for a pause, which is undone by resuming alone. */
  readonly start: {
    readonly command: Command;
    readonly generation: string;
    readonly aspects: Aspects;
    readonly stop: StopSettings;
  } | null;
}

export function readPlan(env: NodeJS.ProcessEnv): Plan {
  let encoded = '';
  for (let part = 0; env[PLAN_VARIABLE + String(part)]; part++) encoded += env[PLAN_VARIABLE + String(part)] ?? '';
  return JSON.parse(Buffer.from(encoded, 'base64').toString()) as Plan;
}

/** Starts a keeper, which waits as a shell and only becomes Node.js when it has work to do. Gives its instance. */
export async function arm(host: Host, undo: Pick<Plan, 'target' | 'leader' | 'start'>, ms: number): Promise<string> {
  const plan: Plan = { ...undo, stateDir: host.stateDir, variable: host.variable, table: host.table.kind };
  const encoded = Buffer.from(JSON.stringify(plan)).toString('base64');
  const env: NodeJS.ProcessEnv = {
    PATH: `/usr/bin:/bin:${process.env.PATH ?? ''}`,
    LD_LIBRARY_PATH: process.env.LD_LIBRARY_PATH,
  };
  for (let part = 0; part * PLAN_PART_CHARS < encoded.length; part++)
    env[PLAN_VARIABLE + String(part)] = encoded.slice(part * PLAN_PART_CHARS, (part + 1) * PLAN_PART_CHARS);

  // POSIX sleep takes whole seconds only.
  const seconds = String(Math.ceil((ms + MARGIN_MS) / 1000));
  const argv = ['/bin/sh', '-c', 'sleep "$1"; exec "$2" "$3"', 'remedyd-keeper', seconds, process.execPath, SCRIPT];
  const instance = newInstance();
  const marker = { role: undo.start ? 'stop' : 'pause', target: undo.target, instance, generation: '' } as const;
  const { handle } = await spawnMarked(host, { argv, cwd: '/', env }, marker, 'ignore').catch((error: unknown) => {
    throw new Error(`cannot shed ${undo.target}: its undo could not be armed`, { cause: error });
  });
  handle.unref();
  return instance;
}

/** Ends the keepers of a target, whichever daemon armed them, but for the one to `spare`. */
export async function disarm(host: Host, target: string, spare?: string): Promise<void> {
  const owns = ({ role, instance }: Marker): boolean => role !== 'child' && instance !== spare;
  await new ProcessTree(host, target, null, owns).end({ signal: 'SIGKILL', graceMs: 0 });
}
