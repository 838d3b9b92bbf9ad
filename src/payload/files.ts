import { mkdir, readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { jsonFields } from '../text/json.js';

/** The files by which the daemon and a proxy exchange request outcomes and sheds. */
export interface ProxyFiles {
  /** The outcomes by route, which the proxy appends. */
  readonly feed: string;
  /** A `Lease`, which the daemon writes and removes. */
  readonly lease: string;
  /** The id of the lease that the proxy has taken, or nothing. */
  readonly receipt: string;
}

export interface Lease {
  readonly id: string;
  readonly bootId: string;
  readonly untilUptimeMs: number;
}

export function proxyFiles(stateDir: string, target: string): ProxyFiles {
  const stem = join(stateDir, 'proxy', target);
  return { feed: `${stem}.log`, lease: `${stem}.lease`, receipt: `${stem}.receipt` };
}

export async function makeFolderFor(path: string): Promise<void> {
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
}

export function readOrEmpty(path: string): Promise<string> {
  return readFile(path, 'utf8').catch(() => '');
}

/** A damaged lease is none: to serve too much is the lesser harm. */
export function parseLease(text: string): Lease | null {
  const { id, bootId, untilUptimeMs } = jsonFields(text);
  const whole = typeof id === 'string' && typeof bootId === 'string' && typeof untilUptimeMs === 'number';
  return whole ? { id, bootId, untilUptimeMs } : null;
}
