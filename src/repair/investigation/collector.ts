import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Target } from '../../contracts/settings.js';
import type { IncidentDetail } from '../../contracts/views.js';
import { childEnvironment } from '../../sys/environment.js';
import { logPath } from '../../sys/logs/log-read.js';
import { messageOf } from '../../text/errors.js';
import { evidenceDrafts, generationDrafts, numbered, type EvidenceDraft, type EvidenceItem } from './evidence.js';
import type { InvestigationPort } from './port.js';
import { scrub } from './scrub.js';
import type { Call } from './worker.js';

const LINES_PER_TURN = 20;
const CLOSED_INCIDENTS_READ = 20;
const ILL = ['down', 'unhealthy', 'stopped', 'paused', 'restarting'];

type Found = EvidenceDraft | EvidenceDraft[];

/** Reads all that there is to read about one incident. What cannot be read is a gap, and stops nothing else. */
export class EvidenceCollector {
  readonly gaps: string[] = [];
  private readonly drafts: EvidenceDraft[] = [];

  constructor(
    private readonly host: InvestigationPort,
    private readonly call: Call,
    private readonly incident: IncidentDetail,
    private readonly target: Target | undefined,
  ) {}

  async collect(): Promise<EvidenceItem[]> {
    const { host, incident, target } = this;
    const { repair, investigation } = host.settings();
    const declaredAs = target?.pattern?.name ?? incident.target;
    const repo = repair.repos.get(declaredAs)?.path;

    await this.read('the evidence', () => evidenceDrafts(incident));
    await this.read('the log', () => this.log());
    const outputs = this.drafts.map(({ lines }) => lines);
    await this.read('the samples', () => this.payload());
    await this.read('the source', () => this.sources(outputs, repo));
    await this.read('the generations', () => generationDrafts(incident, host.control.generations(incident.target)));
    await this.read('the dependencies', () => this.dependencies());
    if (repo !== undefined) await this.read('the commits', () => this.call('commits', repo));
    for (const check of investigation.dataChecks.get(declaredAs) ?? []) {
      const env = childEnvironment(target?.process ?? target?.exec ?? target?.job ?? {}) as Record<string, string>;
      const input = { ...check, target: incident.target, incident: incident.id, env };
      await this.read(`the data check ${check.name}`, () => this.call('dataCheck', input, check.timeoutMs));
    }
    return numbered(this.drafts);
  }

  private async read(what: string, reader: () => Found | Promise<Found>): Promise<void> {
    const { redactor } = this.host;
    try {
      for (const draft of [await reader()].flat()) {
        const shows = draft.shows && { ...draft.shows, summary: redactor.clean(draft.shows.summary) };
        const lines = (await this.clean(draft.lines)).map(scrub);
        this.drafts.push({ ...draft, shows, title: redactor.clean(draft.title), lines });
      }
    } catch (error) {
      this.gaps.push(redactor.clean(`${what}: ${messageOf(error)}`));
    }
  }

  /** Only the daemon knows every secret, so this much is done here, in slices that a respawn need not wait for. */
  private async clean(raw: readonly string[]): Promise<string[]> {
    const lines: string[] = [];
    for (const [at, line] of raw.entries()) {
      if (at % LINES_PER_TURN === 0) await nextTurn();
      lines.push(this.host.redactor.clean(line));
    }
    return lines;
  }

  /** Other targets' logs are in their evidence already, and a closed incident's log has moved on. */
  private async log(): Promise<EvidenceDraft[]> {
    const { host, incident, target } = this;
    if (!(target?.process ?? target?.job?.argv) || incident.state === 'resolved') return [];
    const log = await this.clean(await this.call('log', logPath(host.settings().stateDir, incident.target)));
    const isOther = (other: { id: string; target: string }): boolean =>
      other.target === incident.target && other.id !== incident.id;
    const closed = await host.history.list({
      before: Number.MAX_SAFE_INTEGER,
      limit: CLOSED_INCIDENTS_READ,
      matches: isOther,
    });
    const others = [...[...host.loop.state.incidents.values()].filter(isOther), ...closed.entries];
    const foreign = others.flatMap(({ evidence }) =>
      evidence.flatMap(({ lines, count }) => Array<readonly string[]>(Math.min(count, 10)).fill(lines).flat()),
    );
    const lines = await this.call('excerpt', { lines: log, foreign });
    return lines.length > 0 ? [{ kind: 'logs', title: `log of ${incident.target}`, lines }] : [];
  }

  private async payload(): Promise<Found> {
    const mismatch = await this.host.peers.transforms?.schemaMismatch(this.incident.id);
    if (!mismatch) return [];
    const { route, summary, lines } = mismatch;
    const title = `samples of ${route} against its schema`;
    return { kind: 'payload', title, lines, shows: { kind: 'payload-drift', summary } };
  }

  private async sources(outputs: (readonly string[])[], repo: string | undefined): Promise<EvidenceDraft[]> {
    const { stateDir } = this.host.settings();
    const { target } = this;
    const folder = target?.process?.cwd ?? (target?.job?.argv ? target.job.cwd : undefined);
    const roots = [folder, repo].filter((root) => root !== undefined);
    return this.call('sources', { outputs, scope: { roots, excluded: [stateDir], remote: folder === undefined } });
  }

  private dependencies(): Found {
    const views = this.target?.dependsOn.flatMap((name) => this.host.control.target(name) ?? []) ?? [];
    if (views.length === 0) return [];
    const draft = {
      kind: 'dependency',
      title: 'the targets that it depends on',
      lines: views.map(({ name, state, since }) => `${name}: ${state} since ${since}`),
    };
    const ill = views.find(({ state }) => ILL.includes(state));
    if (!ill || this.incident.state === 'resolved') return draft;
    const summary = `${ill.name}, which it depends on, is ${ill.state}.`;
    return { ...draft, shows: { kind: 'dependency-refused', summary } };
  }
}
