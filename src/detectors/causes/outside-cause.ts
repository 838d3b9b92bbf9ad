import { basename } from 'node:path';
import { sight, SIGNS } from '../../contracts/failure-signs.js';
import type { SharedTargetSettings, Target } from '../../contracts/settings.js';
import type { OutsideCause } from '../../engine/state.js';
import { probedPort } from '../../sys/address.js';

const LOOPBACK = /^(?:127\.[\d.]+|localhost|0\.0\.0\.0|::1|\[::1\]):(\d+)$/;
const GATEWAY = /\b(?:nginx|openresty|haproxy|caddy|traefik|envoy|varnishd?)\b/;

const NAMED_PORT = /\bport (\d{2,5})\b/i;

type Reading = (name: string | undefined, ownPort: number | null, lines: readonly string[]) => OutsideCause | null;

/** The signs in a program's output that no restart mends. `name` is the port or address that the line gave. */
const READINGS: Readonly<Partial<Record<string, Reading>>> = {
  'port-taken'(name, ownPort, lines) {
    // PostgreSQL, for one, names the port in another line than the error.
    const named = name ?? ownPort ?? lines.map((line) => NAMED_PORT.exec(line)?.[1]).findLast(Boolean);
    const port = named === undefined ? null : Number(named);
    return {
      advice: `${port === null ? 'its port' : `port ${port}`} is taken by another process: end that process, or give the target another port`,
      port: port === null ? null : { number: port, wanted: 'free' },
    };
  },
  'disk-full': () => ({ advice: 'a disk that it writes to is full: free space on it', port: null }),
  'dependency-refused'(address, ownPort) {
    const local = LOOPBACK.exec(address ?? '')?.[1];
    if (local !== undefined && Number(local) === ownPort) return null;
    return {
      advice: `${address ?? 'something that it depends on'} refuses its connections: bring that back, or correct its address`,
      port: local === undefined ? null : { number: Number(local), wanted: 'listening' },
    };
  },
};

function ownPortOf({ probe, process }: Target): number | null {
  const declared = process?.env.PORT ?? '';
  return probedPort(probe) ?? (/^\d{2,5}$/.test(declared) ? Number(declared) : null);
}

/** The causes outside the target that these lines of its output show, the latest first. */
export function outsideCausesIn(lines: readonly string[], target: Target): OutsideCause[] {
  const found = SIGNS.flatMap((sign) => {
    const read = READINGS[sign.kind];
    const seen = read && sight(sign, lines);
    const cause = seen && read(seen.name, ownPortOf(target), lines);
    return cause ? [{ at: seen.at, cause }] : [];
  });
  return found.sort((a, b) => b.at - a.at).map(({ cause }) => cause);
}

/** Failing requests are its upstream's if it is a known gateway, or stands in front of an HTTP service. */
export function upstreamCause(
  target: Target,
  program: string | null,
  targets: ReadonlyMap<string, Target>,
): OutsideCause | null {
  const upstream = target.dependsOn.find((name) => {
    const other: SharedTargetSettings | undefined = targets.get(name);
    return targets.get(name)?.probe?.check.kind === 'http' || !!other?.proxy || !!other?.accessLogs?.length;
  });
  const commands = [...(target.process?.argv ?? []), ...(target.exec?.commands.restart ?? [])];
  const names = [program ?? '', target.name, JSON.stringify(target.docker?.selector ?? ''), ...commands];
  if (upstream === undefined && !names.some((name) => GATEWAY.test(basename(name)))) return null;
  return { advice: `it passes on the errors of ${upstream ?? 'its upstream'}: mend that`, port: null };
}
