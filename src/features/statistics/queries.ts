import { proxyTargetName } from '../../contracts/patterns.js';
import type { Target } from '../../contracts/settings.js';
import type { Trial } from '../../daemon/peers.js';
import { lessonsFor } from './lessons.js';
import type { StatisticsPort } from './port.js';
import type { Statistics } from './statistics.js';
import { viewStats } from './stats.js';
import type { UptimeTracker } from './uptime.js';
import type { LessonList, StatsRange, StatsView } from './views.js';

export class StatisticsQueries {
  constructor(
    private readonly host: StatisticsPort,
    private readonly stats: Statistics,
    private readonly uptime: UptimeTracker,
  ) {}

  /** Undefined for a target that is neither declared nor on record. */
  async view(range: StatsRange, target: string | null): Promise<StatsView | undefined> {
    const listed = this.declared().map(({ name }) => name);
    if (target === null)
      return viewStats(this.stats, range, { counted: [...this.stats.accounts.keys()], listed }, Date.now());
    const name = this.host.loop.registry.preview(target)?.pattern?.name ?? target;
    const known = listed.includes(name) || this.stats.accounts.has(name);
    return known ? viewStats(this.stats, range, { counted: [name], listed: [name] }, Date.now()) : undefined;
  }

  trials(): Map<string, readonly Trial[]> {
    return new Map(this.declared().map(({ name }) => [name, this.stats.accounts.get(name)?.trials ?? []]));
  }

  lessons(): LessonList {
    const { policy } = this.host.settings().skills;
    const targets = this.declared();
    // A front proxy has no section in the file that could be changed.
    const proxies = targets.filter(({ proxy }) => proxy).map(({ name }) => proxyTargetName(name));
    return {
      lessons: targets
        .filter(({ name }) => !proxies.includes(name))
        .flatMap((target) =>
          lessonsFor(target, policy, this.stats.accounts.get(target.name)?.trials ?? [], Date.now()),
        ),
    };
  }

  async metrics(): Promise<{ text: string; type: string }> {
    const { renderMetrics } = await import('./metrics.js');
    const { paging, checks } = this.host.peers;
    const up = new Map<string, boolean>();
    for (const span of this.uptime.observed.values()) up.set(span.account, span.up && (up.get(span.account) ?? true));
    const listed = this.declared().map(({ name }) => name);
    await this.host.control.measure();
    return renderMetrics({
      targets: this.host.control.status().targets,
      stats: this.stats,
      lastDay: await viewStats(this.stats, '24h', { counted: [...this.stats.accounts.keys()], listed }, Date.now()),
      openStates: [...this.host.loop.state.incidents.values()].filter(({ drill }) => !drill).map(({ state }) => state),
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

  private declared(): Target[] {
    const { targets, patterns } = this.host.settings();
    return [...targets.values(), ...patterns.values()];
  }
}
