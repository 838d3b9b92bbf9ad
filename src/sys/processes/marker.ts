import { createHash } from 'node:crypto';
import { realpathSync } from 'node:fs';
import { resolve } from 'node:path';

/** What the environment of a process says that it belongs to: a target's tree, or the keeper of a lease on it. */
export interface Marker {
  readonly role: 'child' | 'pause' | 'stop';
  readonly target: string;
  readonly instance: string;
  readonly generation: string;
  /** The pid that the kernel was about to hand out at the spawn; 0 where it does not say. */
  readonly likelyPid: number;
}

/** The variable is named after the state folder, so a daemon that runs under another keeps both markers. */
export function markerVariable(stateDir: string): string {
  let folder: string;
  try {
    folder = realpathSync(stateDir);
  } catch {
    folder = resolve(stateDir);
  }
  return `REMEDYD_TREE_${createHash('sha256').update(folder).digest('hex').slice(0, 12).toUpperCase()}`;
}

export function formatMarker({ role, target, instance, generation, likelyPid }: Marker): string {
  return `${role}:${encodeURIComponent(target)}:${instance}:${generation}:${likelyPid}`;
}

export function parseMarker(value: string): Marker | null {
  const [role, target, instance, generation, likelyPid] = value.split(':');
  if (role !== 'child' && role !== 'pause' && role !== 'stop') return null;
  if (!target || !instance || generation === undefined) return null;
  try {
    return { role, target: decodeURIComponent(target), instance, generation, likelyPid: Number(likelyPid) };
  } catch {
    return null;
  }
}

const INSTANCE_PREFIX = Math.random().toString(36).slice(2, 10);
let instances = 0;

export function newInstance(): string {
  instances += 1;
  return `${INSTANCE_PREFIX}-${instances}`;
}
