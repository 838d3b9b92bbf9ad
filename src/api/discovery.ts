import { randomBytes } from 'node:crypto';
import { readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { codeOf } from '../text/errors.js';

/** The two files in the state folder by which the CLI finds a running daemon and is let in. */
const TOKEN_FILE = 'token';
const ADDRESS_FILE = 'daemon.json';

export interface DaemonAddress {
  readonly pid: number;
  readonly url: string;
}

function readIfThere(path: string): string {
  try {
    return readFileSync(path, 'utf8').trim();
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return '';
    throw error;
  }
}

function replace(path: string, text: string): void {
  writeFileSync(`${path}.tmp`, `${text}\n`, { mode: 0o600 });
  renameSync(`${path}.tmp`, path);
}

export function readToken(stateDir: string): string | null {
  return readIfThere(join(stateDir, TOKEN_FILE)) || null;
}

export function newToken(): string {
  return randomBytes(32).toString('hex');
}

export function writeToken(stateDir: string, token: string): void {
  replace(join(stateDir, TOKEN_FILE), token);
}

export function readAddress(stateDir: string): DaemonAddress | null {
  const text = readIfThere(join(stateDir, ADDRESS_FILE));
  try {
    return JSON.parse(text) as DaemonAddress;
  } catch {
    return null;
  }
}

export function writeAddress(stateDir: string, address: DaemonAddress): void {
  replace(join(stateDir, ADDRESS_FILE), JSON.stringify(address));
}

export function removeAddress(stateDir: string): void {
  rmSync(join(stateDir, ADDRESS_FILE), { force: true });
}
