import { fork } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, truncateSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { openStore } from '../../dist/store/store.js';

export const TABLES = ['budgets', 'incidents'];

export function recordingLog() {
  const lines = [];
  const at = (level) => (fields, message) => lines.push({ level, message, ...fields });
  return { lines, debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') };
}

/** Tap runs teardowns last first, so the folder outlives whatever is opened in it. */
export function folder(t) {
  const dir = mkdtempSync(join(tmpdir(), 'store-'));
  t.teardown(() => rmSync(dir, { recursive: true, force: true }));
  return dir;
}

export async function open(t, dir, options = {}) {
  const store = await openStore({ dir, tables: TABLES, log: recordingLog(), onFailureChange() {}, ...options });
  t.teardown(() => store.close());
  return store;
}

/** The folder as a kill -9 would leave it at this moment. No snapshot may be under way. */
export function crashCopy(t, dir) {
  const copy = folder(t);
  cpSync(dir, copy, { recursive: true, filter: (path) => !/\/lock-[^/]*$/.test(path) });
  return copy;
}

export function contents(store) {
  return Object.fromEntries(Object.entries(store.tables).map(([name, table]) => [name, [...table]]));
}

export function filesIn(dir) {
  return readdirSync(dir, { recursive: true })
    .map((name) => join(dir, name))
    .filter((path) => statSync(path).isFile())
    .sort();
}

export function lastSegment(dir) {
  const segments = filesIn(join(dir, 'journal')).filter((path) => statSync(path).size > 0);
  return segments.sort((a, b) => a.localeCompare(b, 'en', { numeric: true })).at(-1);
}

export const linesOf = (path) => readFileSync(path, 'utf8').split(/(?<=\n)/);
export const cutInHalf = (path) => truncateSync(path, Math.floor(statSync(path).size / 2));

/** A store in a process of its own. `call` runs one of the commands of remote.js there. */
export function remote(t) {
  const child = fork(new URL('remote.js', import.meta.url), { execArgv: [] });
  const exited = once(child, 'exit');
  const kill = async () => {
    child.kill('SIGKILL');
    await exited;
  };
  t.teardown(kill);
  const call = async (command, ...args) => {
    child.send({ command, args });
    const [{ value, error }] = await once(child, 'message');
    if (error) throw new Error(error);
    return value;
  };
  return { pid: child.pid, child, call, kill };
}
