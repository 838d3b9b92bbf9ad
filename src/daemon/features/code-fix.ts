import type { CodeFixControl } from '../../api/routes/code-fix.js';
import type { CodeFixList } from '../../contracts/code-fix-views.js';
import type { Settings } from '../../contracts/settings.js';
import type { Desk } from './code-fix/desk.js';
import { Records, summaryOf } from './code-fix/records.js';
import type { Feature, Host } from './feature.js';

/** Test-first code repair. None of it is loaded until an agent is configured, a fix is stored or somebody asks. */
export class CodeFixFeature implements Feature, CodeFixControl {
  private readonly records: Records;
  private opening: Promise<Desk> | null = null;
  private opened: Desk | null = null;

  constructor(private readonly host: Host) {
    this.records = new Records(host);
  }

  async amend(settings: Settings): Promise<Settings> {
    if (!settings.codeFix.agent && !this.opening && this.records.all().length === 0) return settings;
    return (await this.desk()).releases.amend(settings);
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

  ofIncident: CodeFixControl['ofIncident'] = async (incident) => (await this.desk()).ofIncident(incident);
  show: CodeFixControl['show'] = async (id) => (await this.desk()).show(id);
  patch: CodeFixControl['patch'] = async (id) => (await this.desk()).patch(id);
  start: CodeFixControl['start'] = async (incident, actor) => (await this.desk()).start(incident, actor);
  approve: CodeFixControl['approve'] = async (id, print, actor) => (await this.desk()).approve(id, print, actor);
  reject: CodeFixControl['reject'] = async (id, actor) => (await this.desk()).reject(id, actor);
  deliver: CodeFixControl['deliver'] = async (id, actor) => (await this.desk()).deliver(id, actor);

  private desk(): Promise<Desk> {
    return (this.opening ??= import('./code-fix/desk.js').then(
      ({ Desk }) => (this.opened = new Desk(this.host, this.records)),
    ));
  }
}
