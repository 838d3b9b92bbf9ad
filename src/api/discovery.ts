import { randomBytes } from 'node:crypto';
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { writePrivateSync } from '../sys/private-files.js';
import { unlessMissing } from '../text/errors.js';
import { jsonIn } from '../text/json.js';

/** The two files in the state folder by which the CLI finds a running daemon and is let in. */
const TOKEN_FILE = 'token';
const ADDRESS_FILE = 'daemon.json';

/** Holds the pid of the CLI that sends a command. */
export const CALLER_HEADER = 'remedyd-caller';

export interface DaemonAddress {
  readonly pid: number;
  readonly url: string;
}

function readIfThere(path: string): string {
  return unlessMissing(() => readFileSync(path, 'utf8').trim(), '');
}

export function readToken(stateDir: string): string | null {
  return readIfThere(join(stateDir, TOKEN_FILE)) || null;
}

export function newToken(): string {
  return randomBytes(32).toString('hex');
}

export function writeToken(stateDir: string, token: string): void {
  writePrivateSync(join(stateDir, TOKEN_FILE), `${token}\n`);
}

export function readAddress(stateDir: string): DaemonAddress | null {
  return jsonIn(readIfThere(join(stateDir, ADDRESS_FILE)), null) as DaemonAddress | null;
}

export function writeAddress(stateDir: string, address: DaemonAddress): void {
  writePrivateSync(join(stateDir, ADDRESS_FILE), `${JSON.stringify(address)}\n`);
}

export function removeAddress(stateDir: string): void {
  rmSync(join(stateDir, ADDRESS_FILE), { force: true });
}
