import type { Section } from '../../config/section.js';
import { didYouMean } from '../../contracts/suggest.js';
import { fleetKeys } from './schema.js';

const WINDOW_MS = 600_000;
const SLOT_TTL_MS = 120_000;
/** The engine acts on a grant for up to eight seconds, and the slot has to outlast that. */
const SLOT_TTL_MIN_MS = 10_000;

export const section: Section<'fleet', typeof fleetKeys> = {
  name: 'fleet',
  keys: () => ({ top: fleetKeys }),
  resolve: (config) => ({
    groups: new Map(
      Object.entries(config.groups ?? {}).map(([name, group]) => [
        name,
        {
          maxDisrupted: group?.maxDisrupted ?? 1,
          caps: group?.caps ? { max: group.caps.max, windowMs: group.caps.window ?? WINDOW_MS } : null,
          slotTtlMs: group?.slotTtl ?? SLOT_TTL_MS,
        },
      ]),
    ),
  }),

  *problems({ config, settings }, damage) {
    const { groups } = settings.fleet;
    for (const [name, { slotTtlMs }] of groups) {
      if (!settings.nats && !damage.sections.has('nats'))
        yield { path: ['groups', name], message: 'a group keeps its slots in JetStream, so it needs a nats section' };
      if (slotTtlMs < SLOT_TTL_MIN_MS) yield { path: ['groups', name, 'slotTtl'], message: 'must be at least 10s' };
    }
    if (damage.sections.has('groups')) return;
    for (const [name, own] of Object.entries(config.targets)) {
      if (!own?.group || groups.has(own.group)) continue;
      const message = `no such group is declared under groups${didYouMean(own.group, [...groups.keys()])}`;
      yield { path: ['targets', name, 'group'], message };
    }
  },
};
