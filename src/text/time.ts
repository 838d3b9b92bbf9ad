export function isoTime(epochMs: number): string {
  return new Date(epochMs).toISOString();
}

/** The last moment that a Date can hold. */
const DATE_MAX_MS = 8.64e15;
const RFC_3339 = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[+-]\d\d:?\d\d)$/i;

/** Epoch ms from RFC 3339, or from an epoch in s, ms, µs or ns. A time with no zone is not guessed at. */
export function parseTime(value: string | number): number | undefined {
  if (typeof value === 'number' || /^\d+(\.\d+)?$/.test(value.trim())) {
    let epochMs = Number(value) * 1000;
    // The units are a factor of 1,000 apart, and only one of them gives a date before the year 5138.
    for (let units = 0; units < 3 && epochMs >= 1e14; units++) epochMs /= 1000;
    return epochMs >= 0 ? Math.min(epochMs, DATE_MAX_MS) : undefined;
  }
  const match = RFC_3339.exec(value.trim());
  if (!match) return undefined;
  const [, day = '', time = '', zone = ''] = match;
  const epochMs = Date.parse(`${day}T${time}${zone}`.toUpperCase());
  // Date.parse takes 30 February for a day in March.
  return Number.isNaN(epochMs) || !isoTime(Date.parse(day)).startsWith(day) ? undefined : epochMs;
}
