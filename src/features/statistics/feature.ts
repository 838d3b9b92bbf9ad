import { defineService, type Feature } from '../../daemon/feature.js';
import type { Trial } from '../../daemon/peers.js';
import { messageOf } from '../../text/errors.js';
import { NEEDS, type StatisticsPort } from './port.js';
import type { StatisticsRecorder } from './recorder.js';
import { ROUTES, type StatisticsControl } from './routes.js';
import type { IncidentReport, LessonList, StatsRange, StatsView } from './views.js';

type Answers = typeof import('./answers.js');

/** The daemon's account of itself: reports, statistics, lessons and metrics. */
class StatisticsFeature implements Feature, StatisticsControl {
  private recorder: Promise<StatisticsRecorder> | undefined;

  constructor(private readonly host: StatisticsPort) {}

  configure(): void {
    this.opened().then(
      (recorder) => recorder.survey(),
      (error: unknown) => this.host.log.error({}, `no statistics are kept: ${messageOf(error)}`),
    );
  }

  async report(id: string): Promise<IncidentReport | undefined> {
    const { reportOf } = await import('./report.js');
    const incident = await this.host.control.incident(id);
    return incident && reportOf(incident);
  }

  async render(report: IncidentReport, format: 'text' | 'markdown'): Promise<string> {
    return (await import('./report-text.js')).renderReport(report, format);
  }

  stats(range: StatsRange, target: string | null): Promise<StatsView | undefined> {
    return this.answer(({ stats }, recorder) => stats(this.host, recorder, range, target));
  }

  lessons(): Promise<LessonList> {
    return this.answer(({ lessons }, recorder) => lessons(this.host, recorder));
  }

  metrics(): Promise<{ text: string; type: string }> {
    return this.answer(({ metrics }, recorder) => metrics(this.host, recorder));
  }

  /** The latest tries of remedies, for each target and pattern that is declared. */
  trials(): Promise<Map<string, readonly Trial[]>> {
    return this.answer(({ trials }, recorder) => trials(this.host, recorder));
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

  private async answer<View>(
    ask: (answers: Answers, recorder: StatisticsRecorder) => View | Promise<View>,
  ): Promise<View> {
    const [answers, recorder] = await Promise.all([import('./answers.js'), this.opened()]);
    await recorder.settle();
    return ask(answers, recorder);
  }
}

export const service = defineService(NEEDS, (host) => new StatisticsFeature(host), ROUTES);
