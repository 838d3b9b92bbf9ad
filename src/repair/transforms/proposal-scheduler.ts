import type { IncidentSummary } from '../../contracts/messages.js';
import { summarise } from '../../engine/incident-view.js';
import { SerialQueue } from '../../sys/serial-queue.js';
import { Refused } from '../../text/errors.js';
import { isoTime } from '../../text/time.js';
import type { ProposalRequest } from './candidate.js';
import { ProposalChecker } from './checker.js';
import { basisOf, inBackground, tooMany, type Context } from './context.js';
import type { IncidentEvidence } from './evidence.js';
import { fingerprintOf, isActive, type Proposal } from './proposal.js';
import { routeOfKey } from './route-names.js';
import type { DatasetView } from './views.js';

const IN_PROGRESS_MAX = 10;
const FULL_WAIT_MS = 60_000;
/** How often an incident that has no failing sample yet is looked at again. */
const LOOK_AGAIN_MS = 15_000;
/** How many proposals the daemon starts by itself for one incident, if each ends without a verdict. */
const UNASKED_TRIES = 3;

const NO_CANDIDATE = { fingerprint: null, operations: [], explanation: '', evidence: [] };
const NO_VERDICT = { checks: [], settled: false, repositoryState: null, refusal: null, replay: null, patch: null };
const UNDECIDED = { approval: null, rejection: null, delivery: null, stopgap: null };

/** Decides whether a request means new work, and starts it. */
export class ProposalScheduler {
  /** Whatever reads or grows an incident's dataset takes a turn, so that two requests cannot both be the first. */
  readonly queue = new SerialQueue();
  private readonly checker: ProposalChecker;
  private timer: NodeJS.Timeout | undefined;
  private readonly queued = new Set<string>();

  constructor(
    private readonly context: Context,
    private readonly evidence: IncidentEvidence,
  ) {
    this.checker = new ProposalChecker(context);
  }

  /** The actor is null where the daemon asks. */
  request(
    incident: IncidentSummary,
    { route, candidate }: ProposalRequest,
    actor: string | null,
  ): Promise<{ proposal: Proposal; duplicate: boolean }> {
    const { context, evidence, checker } = this;
    return this.queue.take(async () => {
      const active = context.proposals.of(incident.id).find(isActive);
      if (active) return { proposal: active, duplicate: true };
      const declared = evidence.routeOf(incident, route);
      if (this.isFull())
        throw tooMany(
          'too-many-proposals',
          `${IN_PROGRESS_MAX} proposals are being checked, reviewed or delivered`,
          FULL_WAIT_MS,
        );
      const dataset = await evidence.freeze(incident, declared);
      const offered = checker.sanitise(candidate);
      const earlier = this.earlier(incident, dataset, offered);
      if (earlier && (await this.stillFails(earlier))) return { proposal: earlier, duplicate: true };

      const proposal = await context.proposals.put(
        this.blank(incident, dataset, offered === undefined ? 'built-in' : 'person', actor),
      );
      // What was rejected may be asked for again. Its verdict holds, unless it has a patch: the branch may have moved.
      const reusable = earlier?.state === 'rejected' && !earlier.patch;
      const { id, createdAt, requestedBy } = proposal;
      const verdict: Promise<Proposal> = reusable
        ? Promise.resolve({ ...earlier, ...UNDECIDED, id, createdAt, requestedBy, state: 'ready' })
        : checker.check(proposal, offered);
      inBackground(context, `transform ${id} could not be checked`, this.storeVerdict(incident, proposal, verdict));
      return { proposal, duplicate: false };
    });
  }

  /** Prepares a proposal for each open incident on a route with failing samples that has had none. */
  proposeUnasked(): void {
    const { host, closing } = this.context;
    clearTimeout(this.timer);
    if (closing.aborted || !host.settings().repair.enabled) return;
    const waiting = [...host.loop.state.incidents.values()].filter(
      ({ id, target, key, ignored, drill, state }) =>
        !ignored &&
        !drill &&
        state !== 'watching' &&
        routeOfKey(this.evidence.routes(target), key) &&
        this.needsProposal(id),
    );
    if (waiting.length > 0) this.timer = setTimeout(() => this.proposeUnasked(), LOOK_AGAIN_MS).unref();
    for (const incident of waiting) {
      if (this.queued.has(incident.id) || this.isFull()) continue;
      this.queued.add(incident.id);
      const asked = this.request(summarise(incident), {}, null).catch((error: unknown) => {
        if (!(error instanceof Refused && error.reason === 'no-failing-samples')) throw error;
      });
      inBackground(
        this.context,
        `no transform was prepared for incident ${incident.id}`,
        asked.finally(() => this.queued.delete(incident.id)),
      );
    }
  }

  private needsProposal(incident: string): boolean {
    const had = this.context.proposals
      .of(incident)
      .filter((each) => each.proposer !== 'person' || each.state !== 'failed');
    return had.length < UNASKED_TRIES && had.every(({ state, settled }) => state === 'failed' && !settled);
  }

  /** One that nobody reviewed gives up its place when its incident ends. */
  private isFull(): boolean {
    const { proposals, host } = this.context;
    const inProgress = ({ state, incident }: Proposal): boolean =>
      state === 'checking' || state === 'delivering' || (state === 'ready' && host.loop.state.incidents.has(incident));
    return proposals.all().filter(inProgress).length >= IN_PROGRESS_MAX;
  }

  private earlier({ id, target }: IncidentSummary, dataset: DatasetView, offered: unknown): Proposal | undefined {
    const basis = basisOf(this.context, target, dataset);
    const fingerprint = offered === undefined ? undefined : fingerprintOf(offered);
    return this.context.proposals
      .of(id)
      .find(
        (each) =>
          each.basis === basis &&
          (fingerprint === undefined ? each.proposer !== 'person' : each.fingerprint === fingerprint),
      );
  }

  private async stillFails(earlier: Proposal): Promise<boolean> {
    if (earlier.state !== 'failed' || !earlier.settled || this.checker.needsModel(earlier)) return false;
    const repository = earlier.checks.at(-1)?.result === 'failed' && this.checker.repositoryOf(earlier);
    if (!repository) return true;
    return (
      earlier.repositoryState !== null &&
      earlier.repositoryState === (await this.context.quick.run('repositoryState', repository))
    );
  }

  private async storeVerdict(incident: IncidentSummary, proposal: Proposal, verdict: Promise<Proposal>): Promise<void> {
    const { proposals, closing, host } = this.context;
    const judged = await verdict.catch((error: unknown) => this.checker.failure(proposal, error));
    // It stays `checking` on disk, which the next daemon takes for interrupted.
    if (closing.aborted) return;
    const second = await this.queue.take(async () => {
      await proposals.put(judged, { mustStore: false });
      const open = host.loop.state.incidents.get(incident.id);
      this.checker.announce(judged, open ? summarise(open) : incident);
      if (
        !host.settings().repair.enabled ||
        !this.checker.needsModel(judged) ||
        proposals.of(incident.id).some(isActive)
      )
        return null;
      return proposals.put(this.blank(incident, judged.dataset, 'model', judged.requestedBy));
    });
    if (second) await this.storeVerdict(incident, second, this.checker.askModel(second, judged.refusal?.message ?? ''));
  }

  private blank(
    { id: incident, target }: IncidentSummary,
    dataset: DatasetView,
    proposer: Proposal['proposer'],
    requestedBy: string | null,
  ): Proposal {
    const id = this.context.proposals.nextId();
    const origin = { id, incident, target, route: dataset.route, dataset, proposer, requestedBy };
    const basis = basisOf(this.context, target, dataset);
    return {
      v: 1,
      ...origin,
      state: 'checking',
      createdAt: isoTime(Date.now()),
      basis,
      ...NO_CANDIDATE,
      ...NO_VERDICT,
      ...UNDECIDED,
    };
  }
}
