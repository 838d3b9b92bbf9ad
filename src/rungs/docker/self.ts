import { readFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { orElse } from '../../text/errors.js';

export interface DaemonAddress {
  readonly mountinfo: string;
  readonly cgroup: string;
  readonly hostname: string;
}

/** What this process can see of the container that it runs in, if it does. */
export function address(): DaemonAddress {
  const read = (file: string): string => orElse(() => readFileSync(`/proc/self/${file}`, 'utf8'), '');
  return { mountinfo: read('mountinfo'), cgroup: read('cgroup'), hostname: hostname() };
}

/** Each sign can be missing: a cgroup namespace hides the path, and the host name may be set. */
export function isOwnContainer(id: string, { mountinfo, cgroup, hostname: host }: DaemonAddress): boolean {
  // On the host, mountinfo names every container. Only the source of our own files in /etc counts.
  const ownFiles = mountinfo.split('\n').some((line) => {
    const [, , , source = '', mountPoint = ''] = line.split(' ');
    return /^\/etc\/(hostname|hosts|resolv\.conf)$/.test(mountPoint) && source.includes(`/${id}/`);
  });
  return ownFiles || cgroup.includes(id) || (host.length >= 12 && id.startsWith(host));
}
