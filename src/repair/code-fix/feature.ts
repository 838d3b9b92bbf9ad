import type { Issue } from '../../contracts/access-views.js';
import type { Settings } from '../../contracts/settings.js';
import { defineService, type Feature } from '../../daemon/feature.js';
import { issue } from '../../daemon/issue.js';
import { NEEDS, type CodeFixPort } from './port.js';
import { FixRecords, summaryOf } from './records.js';
import type { FixReview } from './review.js';
import { ROUTES, type CodeFixControl } from './routes.js';
import type { CodeFixList } from './views.js';

/** Test-first code repair. None of it is loaded until an agent is configured, a fix is stored or somebody asks. */
class CodeFixFeature implements Feature, CodeFixControl {
  private readonly records: FixRecords;
  private opening: Promise<FixReview> | null = null;
  private opened: FixReview | null = null;

  constructor(private readonly host: CodeFixPort) {
    this.records = new FixRecords(host);
  }

  async amend(settings: Settings): Promise<Settings> {
    if (!settings.codeFix.agent && !this.opening && this.records.all().length === 0) return settings;
    return (await this.review()).releases.amend(settings);
  }

  configure(): void {
    this.opened?.configure();
  }

  async close(): Promise<void> {
    await this.opened?.close();
  }

  list(): CodeFixList {
    return { fixes: this.records.all().map(summaryOf) };
  }

  pendingIssues(): Promise<Issue[]> {
    const issues = this.list().fixes.flatMap(({ id, state, target, incident, changedAt, why }) => {
      const more = { target, incident, since: changedAt };
      const next = `code-fix show ${id}`;
      if (state === 'ready')
        return issue(
          'code-fix',
          'high',
          `A code fix for ${target} awaits a reviewer`,
          why ?? 'it passed every check',
          next,
          more,
        );
      const detail = 'take its patch into the repository, update the checkout and reload';
      const title = `${target} runs code fix ${id}, and not its checkout`;
      return state === 'live' ? issue('code-fix', 'low', title, detail, next, more) : [];
    });
    return Promise.resolve(issues);
  }

  ofIncident: CodeFixControl['ofIncident'] = async (incident) => (await this.review()).ofIncident(incident);
  show: CodeFixControl['show'] = async (id) => (await this.review()).show(id);
  patch: CodeFixControl['patch'] = async (id) => (await this.review()).patch(id);
  start: CodeFixControl['start'] = async (incident, actor) => (await this.review()).start(incident, actor);
  approve: CodeFixControl['approve'] = async (id, print, actor) => (await this.review()).approve(id, print, actor);
  reject: CodeFixControl['reject'] = async (id, actor) => (await this.review()).reject(id, actor);
  deliver: CodeFixControl['deliver'] = async (id, actor) => (await this.review()).deliver(id, actor);

  private review(): Promise<FixReview> {
    return (this.opening ??= import('./review.js').then(
      ({ FixReview }) => (this.opened = new FixReview(this.host, this.records)),
    ));
  }
}

export const service = defineService(NEEDS, (host) => new CodeFixFeature(host), ROUTES);
