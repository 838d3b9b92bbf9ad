import { defineService, type Feature } from '../../daemon/feature.js';
import type { Trial } from '../../daemon/peers.js';
import { messageOf } from '../../text/errors.js';
import { NEEDS, type StatisticsPort } from './port.js';
import type { StatisticsQueries } from './queries.js';
import type { StatisticsRecorder } from './recorder.js';
import { ROUTES } from './routes.js';

/** Reports on incidents, statistics, lessons and metrics. */
export class StatisticsFeature implements Feature {
  private recorder: Promise<StatisticsRecorder> | undefined;

  constructor(private readonly host: StatisticsPort) {}

  configure(): void {
    this.opened().then(
      (recorder) => recorder.checkTargets(),
      (error: unknown) => this.host.log.error({}, `no statistics are kept: ${messageOf(error)}`),
    );
  }

  /** Brings the figures up to this moment first. */
  async queries(): Promise<StatisticsQueries> {
    const [{ StatisticsQueries }, recorder] = await Promise.all([import('./queries.js'), this.opened()]);
    await recorder.settle();
    return new StatisticsQueries(this.host, recorder.stats, recorder.uptime);
  }

  /** The latest tries of remedies, for each target and pattern that is declared. */
  async trials(): Promise<Map<string, readonly Trial[]>> {
    return (await this.queries()).trials();
  }

  async close(): Promise<void> {
    await this.recorder?.then(
      (recorder) => recorder.close(),
      () => undefined,
    );
  }

  private opened(): Promise<StatisticsRecorder> {
    return (this.recorder ??= import('./recorder.js').then(({ StatisticsRecorder }) =>
      StatisticsRecorder.open(this.host),
    ));
  }
}

export const service = defineService(NEEDS, (host) => new StatisticsFeature(host), ROUTES);
