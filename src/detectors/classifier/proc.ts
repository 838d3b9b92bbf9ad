import { closeSync, openSync, readdirSync, readSync } from 'node:fs';
import { codeOf } from '../../text/errors.js';

const ABSENT = ['ENOENT', 'ESRCH', 'EACCES', 'EPERM', 'EOPNOTSUPP', 'ENOTSUP', 'ENODEV'];

const scratch = Buffer.allocUnsafeSlow(64 * 1024);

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
