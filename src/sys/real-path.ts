import { realpathSync } from 'node:fs';
import { resolve } from 'node:path';

/** The path with no link in it, which means the same to every process. One that leads nowhere is only made absolute. */
export function realPathOf(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return resolve(path);
  }
}
