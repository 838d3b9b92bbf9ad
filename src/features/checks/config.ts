import type { Section } from '../../config/section.js';
import { BUNDLE_NAMES, type BundleName } from '../../contracts/words.js';
import { checksKeys } from './schema.js';
import type { BundleSchedule } from './settings.js';
import { BUNDLE_CHECKS } from './views.js';

export const section: Section<'checks', typeof checksKeys> = {
  name: 'checks',
  keys: () => ({ top: checksKeys }),
  resolve({ checks: config }, { absolute }) {
    const schedules = new Map<BundleName, BundleSchedule>();
    for (const name of BUNDLE_NAMES) {
      const { every, schedule, timezone = null, skip } = config?.[name] ?? {};
      const when = every ? { everyMs: every } : schedule && { cron: schedule, timezone };
      const chosen = [...BUNDLE_CHECKS[name]].filter((check) => !skip?.includes(check));
      if (when && chosen.length > 0) schedules.set(name, { when, checks: chosen });
    }
    const { disk, memory, load, paths } = config?.resources ?? {};
    return {
      schedules,
      resources: {
        diskPercent: disk ?? 90,
        memoryPercent: memory ?? 95,
        loadPerCpu: load ?? 4,
        paths: (paths ?? []).map((path) => absolute(path)),
      },
      stalledAfterMs: config?.behaviour?.stalledAfter ?? 1_800_000,
    };
  },

  *problems({ config }) {
    for (const name of BUNDLE_NAMES) {
      const { every, schedule } = config.checks?.[name] ?? {};
      if (every && schedule) yield { path: ['checks', name], message: 'takes every or schedule, not both' };
    }
  },

  *warnings({ config }) {
    for (const name of BUNDLE_NAMES) {
      const { every, schedule, timezone, skip } = config.checks?.[name] ?? {};
      if (timezone && !schedule)
        yield { path: ['checks', name, 'timezone'], message: 'has no effect without schedule' };
      if (skip && !every && !schedule)
        yield { path: ['checks', name, 'skip'], message: 'has no effect without every or schedule' };
    }
  },
};
