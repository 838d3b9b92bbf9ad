import { closeSync, openSync, readdirSync, readSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { codeOf } from '../../text/errors.js';

const TURN_MS = 4;
const ABSENT = ['ENOENT', 'ESRCH', 'EACCES', 'EPERM', 'EOPNOTSUPP', 'ENOTSUP', 'ENODEV'];

const scratch = Buffer.allocUnsafeSlow(64 * 1024);
let turnEndsAt: number | null = null;

/** The start of a kernel file; empty if it is gone or closed to us. Any other failure must not pass for an idle process. */
export function readText(path: string): string {
  let fd: number | undefined;
  try {
    fd = openSync(path, 'r');
    return scratch.toString('latin1', 0, readSync(fd, scratch, 0, scratch.length, null));
  } catch (error) {
    if (isAbsent(error)) return '';
    throw error;
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

export function isAbsent(error: unknown): boolean {
  return ABSENT.includes(codeOf(error) ?? '');
}

/** The pids or thread ids in a folder. */
export function idsIn(folder: string): number[] {
  try {
    return readdirSync(folder)
      .map(Number)
      .filter((id) => id > 0);
  } catch (error) {
    if (isAbsent(error)) return [];
    throw error;
  }
}

/** The word that follows a label at the start of a line. */
export function wordAfter(text: string, label: string): string | null {
  const at = `\n${text}`.indexOf(`\n${label}`);
  return at < 0 ? null : (/\S+/.exec(text.slice(at + label.length))?.[0] ?? null);
}

export function numberAfter(text: string, label: string): number | null {
  const word = wordAfter(text, label);
  return word === null ? null : Number(word);
}

/** Small files are cheapest read synchronously, so a long run of them gives way to the event loop now and then. */
export async function eachInTurns<T>(items: Iterable<T>, visit: (item: T) => void): Promise<void> {
  for (const item of items) {
    while (!turnHasRoom()) await nextTurn();
    visit(item);
  }
}

/** One allowance for all readers, or a hundred targets that fail together would each take their own. */
function turnHasRoom(): boolean {
  if (turnEndsAt === null) {
    turnEndsAt = performance.now() + TURN_MS;
    setImmediate(() => (turnEndsAt = null));
    return true;
  }
  return performance.now() < turnEndsAt;
}
