import { spawnSync } from 'node:child_process';
import type { RunAs } from '../../contracts/settings.js';

const LOOKUP_TIMEOUT_MS = 10_000;
const known = new Map<string, RunAs | null>();

/** The system's own programs also know the users of a directory service. */
function ask(program: string, ...args: string[]): string {
  const { status, stdout } = spawnSync(program, args, { encoding: 'utf8', timeout: LOOKUP_TIMEOUT_MS });
  return status === 0 ? stdout.trim() : '';
}

/** By name or number. Null if there is no such user. */
export function findUser(wanted: string): RunAs | null {
  if (!known.has(wanted)) {
    const [name, , uid, gid, , home = '/'] = ask('getent', 'passwd', wanted).split(':');
    const groups = name ? ask('id', '-G', name).split(' ').filter(Boolean).map(Number) : [];
    known.set(wanted, name ? { name, uid: Number(uid), gid: Number(gid), groups, home } : null);
  }
  return known.get(wanted) ?? null;
}

export function whyNotRunAs(wanted: string): string | undefined {
  const user = findUser(wanted);
  const own = process.getuid?.();
  if (!user) return 'there is no such user on this machine';
  if (own === 0 || own === user.uid) return undefined;
  return `remedyd runs as user ${own}, and only root can switch to another; run it as root, or leave this out`;
}
