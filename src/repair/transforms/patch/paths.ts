const PARAMETER = /^[:{]/;

export const segmentsOf = (path: string): string[] => path.split('/').filter(Boolean);

/** Null if a route declared as `declared` does not serve `wanted`; else the lower, the closer the fit. */
export function distance(declared: string, wanted: string): number | null {
  const [have, want] = [segmentsOf(declared), segmentsOf(wanted)];
  if (have.length !== want.length) return null;
  let total = 0;
  for (const [index, segment] of have.entries()) {
    const other = want[index] ?? '';
    if (PARAMETER.test(segment)) total += PARAMETER.test(other) ? 0 : 1;
    else if (segment !== other) return null;
  }
  return total;
}

/** Whether middleware that is mounted at `prefix` sees requests for `path`. */
export function covers(prefix: string, path: string): boolean {
  const stem = prefix.replace(/\*.*/, '');
  return distance(stem, segmentsOf(path).slice(0, segmentsOf(stem).length).join('/')) !== null;
}
