import { proxyTargetName } from '../../contracts/patterns.js';
import type { Target } from '../../contracts/settings.js';
import type { Trial } from '../../daemon/peers.js';
import { lessonsFor } from './lessons.js';
import type { StatisticsPort } from './port.js';
import type { StatisticsRecorder } from './recorder.js';
import { viewStats } from './stats.js';
import type { LessonList, StatsRange, StatsView } from './views.js';

function declared(host: StatisticsPort): Target[] {
  const { targets, patterns } = host.settings();
  return [...targets.values(), ...patterns.values()];
}

export async function stats(
  host: StatisticsPort,
  { book }: StatisticsRecorder,
  range: StatsRange,
  target: string | null,
): Promise<StatsView | undefined> {
  const listed = declared(host).map(({ name }) => name);
  if (target === null) return viewStats(book, range, { counted: [...book.accounts.keys()], listed }, Date.now());
  const name = host.loop.registry.preview(target)?.pattern?.name ?? target;
  const known = listed.includes(name) || book.accounts.has(name);
  return known ? viewStats(book, range, { counted: [name], listed: [name] }, Date.now()) : undefined;
}

export function trials(host: StatisticsPort, { book }: StatisticsRecorder): Map<string, readonly Trial[]> {
  return new Map(declared(host).map(({ name }) => [name, book.accounts.get(name)?.trials ?? []]));
}

export function lessons(host: StatisticsPort, { book }: StatisticsRecorder): LessonList {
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

export async function metrics(
  host: StatisticsPort,
  { book, uptime }: StatisticsRecorder,
): Promise<{ text: string; type: string }> {
  const { renderMetrics } = await import('./metrics.js');
  const { paging, checks } = host.peers;
  const up = new Map<string, boolean>();
  for (const span of uptime.observed.values()) up.set(span.account, span.up && (up.get(span.account) ?? true));
  const listed = declared(host).map(({ name }) => name);
  return renderMetrics({
    book,
    lastDay: await viewStats(book, '24h', { counted: [...book.accounts.keys()], listed }, Date.now()),
    openStates: [...host.loop.state.incidents.values()].filter(({ drill }) => !drill).map(({ state }) => state),
    up,
    channels: paging
      .channels()
      .map(({ name, failed, state }) => ({ name, failures: failed, failing: state === 'failing' })),
    undelivered: paging.undelivered,
    checks: (checks?.bundles().bundles ?? []).flatMap((bundle) =>
      bundle.checks.flatMap(({ name, last }) =>
        last ? [{ bundle: bundle.name, check: name, failing: last.status === 'failed' }] : [],
      ),
    ),
  });
}
