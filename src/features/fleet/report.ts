import { z } from 'zod';
import { printable } from '../../text/printable.js';
import { isoTime } from '../../text/time.js';
import type { FleetDaemon } from './views.js';

export const REPORT_EVERY_MS = 5000;
export const TARGETS_SHOWN = 100;
export const INCIDENTS_SHOWN = 20;
const SILENT_AFTER_MS = 3 * REPORT_EVERY_MS;
const LATEST_DATE_MS = 8.64e15;

/** What another daemon wrote is outside text. */
export const word = z.string().max(300).transform(printable);
export const epochMs = z.number().min(0).max(LATEST_DATE_MS);

export const reportSchema = z.object({
  name: word,
  // The Health page makes a link of it.
  url: z
    .string()
    .max(2000)
    .regex(/^https?:\/\//i)
    .transform(printable),
  stopped: z.boolean(),
  paused: z.boolean(),
  targetCount: z.int().min(0),
  targets: z.array(z.object({ name: word, state: word, group: word.nullable() })).max(TARGETS_SHOWN),
  needsPersonCount: z.int().min(0),
  needsPerson: z.array(z.object({ id: word, target: word, state: word, reason: word })).max(INCIDENTS_SHOWN),
  /** Added by the daemon that pages for this one: its own key, and when the broker had stored the report. */
  silence: z.object({ pagedBy: word, heardAtMs: epochMs }).optional(),
});

export type Report = z.infer<typeof reportSchema>;

export function viewReport({ stopped, silence, ...report }: Report, ageMs: number, wallMs: number): FleetDaemon {
  const heard = silence || ageMs > SILENT_AFTER_MS ? 'silent' : 'live';
  return { ...report, state: stopped ? 'stopped' : heard, lastHeard: isoTime(wallMs - ageMs) };
}

/** By name, without those that a live daemon of the same name has replaced. */
export function listDaemons(daemons: readonly FleetDaemon[]): FleetDaemon[] {
  const live = new Set(daemons.filter(({ state }) => state === 'live').map(({ name }) => name));
  return daemons
    .filter(({ name, state }) => state === 'live' || !live.has(name))
    .sort((a, b) => Number(a.name > b.name) - Number(a.name < b.name));
}
