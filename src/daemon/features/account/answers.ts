import type { Trial } from '../../../account/book.js';
import { lessonsFor } from '../../../account/lessons.js';
import { viewStats } from '../../../account/stats.js';
import type { LessonList, StatsRange, StatsView } from '../../../contracts/account-views.js';
import { proxyTargetName } from '../../../contracts/detector-settings.js';
import type { Target } from '../../../contracts/settings.js';
import type { Host } from '../feature.js';
import type { Bookkeeper } from './bookkeeper.js';

function declared(host: Host): Target[] {
  const { targets, patterns } = host.settings();
  return [...targets.values(), ...patterns.values()];
}

export async function stats(
  host: Host,
  { book }: Bookkeeper,
  range: StatsRange,
  target: string | null,
): Promise<StatsView | undefined> {
  const listed = declared(host).map(({ name }) => name);
  if (target === null) return viewStats(book, range, { counted: [...book.accounts.keys()], listed }, Date.now());
  const name = host.loop.roster.preview(target)?.pattern?.name ?? target;
  const known = listed.includes(name) || book.accounts.has(name);
  return known ? viewStats(book, range, { counted: [name], listed: [name] }, Date.now()) : undefined;
}

export function trials(host: Host, { book }: Bookkeeper): Map<string, readonly Trial[]> {
  return new Map(declared(host).map(({ name }) => [name, book.accounts.get(name)?.trials ?? []]));
}

export function lessons(host: Host, { book }: Bookkeeper): LessonList {
  const { policy } = host.settings().skills;
  const targets = declared(host);
  // A front proxy has no section in the file that could be changed.
  const proxies = targets.filter(({ proxy }) => proxy).map(({ name }) => proxyTargetName(name));
  return {
    lessons: targets
      .filter(({ name }) => !proxies.includes(name))
      .flatMap((target) => lessonsFor(target, policy, book.accounts.get(target.name)?.trials ?? [], Date.now())),
  };
}

export async function metrics(host: Host, { book, uptime }: Bookkeeper): Promise<{ text: string; type: string }> {
  const { renderMetrics } = await import('../../../account/metrics.js');
  const { notify, checks } = host.features;
  const up = new Map<string, boolean>();
  for (const span of uptime.observed.values()) up.set(span.account, span.up && (up.get(span.account) ?? true));
  const listed = declared(host).map(({ name }) => name);
  return renderMetrics({
    book,
    lastDay: await viewStats(book, '24h', { counted: [...book.accounts.keys()], listed }, Date.now()),
    openStates: [...host.loop.state.incidents.values()].filter(({ drill }) => !drill).map(({ state }) => state),
    up,
    channels: notify
      .channels()
      .map(({ name, failed, state }) => ({ name, failures: failed, failing: state === 'failing' })),
    undelivered: notify.undelivered,
    checks: checks
      .bundles()
      .bundles.flatMap((bundle) =>
        bundle.checks.flatMap(({ name, last }) =>
          last ? [{ bundle: bundle.name, check: name, failing: last.status === 'failed' }] : [],
        ),
      ),
  });
}
