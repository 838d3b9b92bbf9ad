import { z } from 'zod';
import type { ClaimAnswer } from '../../engine/events.js';
import { formatDuration } from '../../text/duration.js';
import { clip } from '../../text/printable.js';
import { isoTime } from '../../text/time.js';
import { epochMs, word } from './report.js';
import { GROUP_LIMIT_MAX } from './settings.js';
import type { FleetGroup } from './views.js';

const DETAIL_MAX_CHARS = 300;

const memberSchema = z.looseObject({
  /** Tells apart two daemons that were given one name. */
  id: word,
  daemon: word,
  /** Every renewal changes it. */
  stamp: word,
  slotTtlMs: z.number().positive(),
  maxDisrupted: z.int().positive(),
  caps: z.object({ max: z.int().positive(), windowMs: z.number().positive() }).nullable(),
  /** `sinceMs` is on the holder's wall clock, and is only ever shown. */
  slots: z.array(z.object({ target: word, forced: z.boolean(), sinceMs: epochMs })),
});

/** The whole of a group is one value, so that one write by revision decides on the slots and the cap together. */
export const groupSchema = z.looseObject({
  v: z.literal(1),
  members: z.array(memberSchema),
  /** The attempts that count against the shared cap. `ageMs` is the least age that the last writer knew of. */
  charges: z.array(z.object({ id: word, ageMs: z.number().min(0), keepMs: z.number() })),
});

export type Member = z.infer<typeof memberSchema>;
export type Group = z.infer<typeof groupSchema>;

export const EMPTY_GROUP: Group = { v: 1, members: [], charges: [] };

const limitOf = ({ members }: Group): number => Math.min(...members.map(({ maxDisrupted }) => maxDisrupted));

/** Of the caps that the members declare, the one with least room. */
function tightestCap({ members, charges }: Group): FleetGroup['caps'] {
  const caps = members
    .flatMap((member) => member.caps ?? [])
    .map(({ max, windowMs }) => {
      const spent = charges.filter(({ ageMs }) => ageMs < windowMs).length;
      return { max, windowMs, left: Math.max(0, max - spent) };
    });
  return caps.sort((a, b) => a.left - b.left)[0] ?? null;
}

/** Why a replica may not be disrupted now. `holds` says that it has a slot already. */
export function refusalOf(name: string, group: Group, holds: boolean, charged: boolean): ClaimAnswer | null {
  const cap = charged ? tightestCap(group) : null;
  if (cap?.left === 0)
    return { refusal: 'group-cap', detail: `${name} allows ${cap.max} in ${formatDuration(cap.windowMs)}` };
  const holders = group.members.flatMap(({ daemon, slots }) => slots.map(({ target }) => `${target} on ${daemon}`));
  if (holds || holders.length < limitOf(group)) return null;
  return { refusal: 'group-full', detail: clip(`${name} waits for ${holders.join(', ')}`, DETAIL_MAX_CHARS) };
}

export function withCharge(group: Group, id: string): Group {
  const keepMs = Math.max(0, ...group.members.map(({ caps }) => caps?.windowMs ?? 0));
  if (keepMs === 0) return group;
  return { ...group, charges: [...group.charges, { id, ageMs: 0, keepMs }].slice(-GROUP_LIMIT_MAX) };
}

export function disagreementOf(name: string, { members }: Group): string | null {
  const limits = ({ maxDisrupted, caps }: Member): string =>
    `maxDisrupted ${maxDisrupted} and ${caps ? `${caps.max} attempts in ${formatDuration(caps.windowMs)}` : 'no cap'}`;
  if (new Set(members.map(limits)).size <= 1) return null;
  const sides = members.map((member) => `${member.daemon} has ${limits(member)}`).sort();
  return clip(`the daemons disagree on group ${name}, so the strictest holds: ${sides.join('; ')}`, DETAIL_MAX_CHARS);
}

export function viewGroup(name: string, group: Group): FleetGroup {
  return {
    name,
    maxDisrupted: limitOf(group),
    caps: tightestCap(group),
    slots: group.members.flatMap(({ daemon, slots }) =>
      slots.map(({ target, forced, sinceMs }) => ({ daemon, target, forced, since: isoTime(sinceMs) })),
    ),
    disagreement: disagreementOf(name, group),
  };
}
