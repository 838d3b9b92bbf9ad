export const SECOND_MS = 1000;
export const MINUTE_MS = 60 * SECOND_MS;

const UNITS = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['m', MINUTE_MS],
  ['s', SECOND_MS],
] as const;

/** A duration as the configuration spells it, to its two largest units: 250ms, 1.5s, 10m, 1h30m. */
export function formatDuration(ms: number): string {
  if (ms < 1000) return `${Math.max(0, Math.round(ms))}ms`;
  if (ms < 10_000) return `${Math.round(ms / 100) / 10}s`;
  let rest = Math.round(ms / 1000) * 1000;
  const parts = UNITS.map(([unit, size]) => {
    const count = Math.floor(rest / size);
    rest -= count * size;
    return count > 0 ? `${count}${unit}` : '';
  });
  const first = parts.findIndex((part) => part !== '');
  return parts.slice(first, first + 2).join('');
}
