import type { Trial } from '../../account/book.js';
import type { AccountControl } from '../../api/routes/account.js';
import type { IncidentReport, LessonList, StatsRange, StatsView } from '../../contracts/account-views.js';
import { messageOf } from '../../text/errors.js';
import type { Bookkeeper } from './account/bookkeeper.js';
import type { Feature, Host } from './feature.js';

type Answers = typeof import('./account/answers.js');

/** The daemon's account of itself: reports, statistics, lessons and metrics. */
export class AccountFeature implements Feature, AccountControl {
  private keeper: Promise<Bookkeeper> | undefined;

  constructor(private readonly host: Host) {}

  configure(): void {
    this.opened().then(
      (keeper) => keeper.survey(),
      (error: unknown) => this.host.log.error({}, `no statistics are kept: ${messageOf(error)}`),
    );
  }

  async report(id: string): Promise<IncidentReport | undefined> {
    const { reportOf } = await import('../../account/report.js');
    const incident = await this.host.control.incident(id);
    return incident && reportOf(incident);
  }

  async render(report: IncidentReport, format: 'text' | 'markdown'): Promise<string> {
    return (await import('../../account/report-text.js')).renderReport(report, format);
  }

  stats(range: StatsRange, target: string | null): Promise<StatsView | undefined> {
    return this.answer(({ stats }, keeper) => stats(this.host, keeper, range, target));
  }

  lessons(): Promise<LessonList> {
    return this.answer(({ lessons }, keeper) => lessons(this.host, keeper));
  }

  metrics(): Promise<{ text: string; type: string }> {
    return this.answer(({ metrics }, keeper) => metrics(this.host, keeper));
  }

  /** The latest tries of remedies, for each target and pattern that is declared. */
  trials(): Promise<Map<string, readonly Trial[]>> {
    return this.answer(({ trials }, keeper) => trials(this.host, keeper));
  }

  async close(): Promise<void> {
    await this.keeper?.then(
      (keeper) => keeper.close(),
      () => undefined,
    );
  }

  private opened(): Promise<Bookkeeper> {
    return (this.keeper ??= import('./account/bookkeeper.js').then(({ Bookkeeper }) => Bookkeeper.open(this.host)));
  }

  private async answer<View>(ask: (answers: Answers, keeper: Bookkeeper) => View | Promise<View>): Promise<View> {
    const [answers, keeper] = await Promise.all([import('./account/answers.js'), this.opened()]);
    await keeper.settle();
    return ask(answers, keeper);
  }
}
