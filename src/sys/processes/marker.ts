import { createHash } from 'node:crypto';
import { realPathOf } from '../real-path.js';
import { variableOf } from './proc.js';

/** What the environment of a process says that it belongs to: a target's tree, or the keeper of a lease on it. */
export interface Marker {
  readonly role: 'child' | 'pause' | 'stop';
  readonly target: string;
  readonly instance: string;
  readonly generation: string;
  /** The pid that the kernel was about to hand out at the spawn; 0 if that is not known. */
  readonly likelyPid: number;
}

/** The variable is named after the state folder, so a daemon that runs under another keeps both markers. */
export function markerVariable(stateDir: string): string {
  return `REMEDYD_TREE_${createHash('sha256').update(realPathOf(stateDir)).digest('hex').slice(0, 12).toUpperCase()}`;
}

export function formatMarker({ role, target, instance, generation, likelyPid }: Marker): string {
  return `${role}:${encodeURIComponent(target)}:${instance}:${generation}:${likelyPid}`;
}

export function markerOf(pid: number, variable: string): Marker | null {
  return parseMarker(variableOf(pid, variable) ?? '');
}

export function parseMarker(text: string): Marker | null {
  const [role, target, instance, generation, likelyPid] = text.split(':');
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
