import { join } from 'node:path';
import { isObject } from '../../text/json.js';

export function foldersOf(stateDir: string): { datasets: string; proposals: string; work: string } {
  const root = join(stateDir, 'transforms');
  return { datasets: join(root, 'datasets'), proposals: join(root, 'proposals'), work: join(root, 'work') };
}

/** JSON with the keys of every object in order, so that equal values have one fingerprint. */
export function canonical(value: unknown): string {
  return JSON.stringify(value, (_, each: unknown) =>
    isObject(each) ? Object.fromEntries(Object.entries(each).sort(([a], [b]) => (a < b ? -1 : 1))) : each,
  );
}
