import { unknownTarget } from '../../api/route.js';
import type { IncidentSummary } from '../../contracts/messages.js';
import { sentenceOf } from '../../payload/schema.js';
import { SLOW_WORK_MS, WorkerQueue } from '../../sys/worker/queue.js';
import { counted } from '../../text/counted.js';
import { messageOf, Refused } from '../../text/errors.js';
import { isoTime } from '../../text/time.js';
import { incidentNamed } from '../incidents.js';
import type { PayloadMismatch } from '../peers.js';
import { Review } from '../review/review.js';
import type { ManualRepairRequest, ProposalRequest, ReplayRequest } from './candidate.js';
import { asHttpError, hasProxy, REPAIR_OFF, show, tooMany, type Context } from './context.js';
import { IncidentEvidence } from './evidence.js';
import { RequestLimits } from './limits.js';
import type { TransformsPort } from './port.js';
import { ProposalScheduler } from './proposal-scheduler.js';
import { ProposalStore } from './proposal-store.js';
import { isActive, type Proposal } from './proposal.js';
import { TransformReview } from './review.js';
import { routeOfKey } from './route-names.js';
import { Stopgaps } from './stopgaps.js';
import type * as views from './views.js';

const WORKER = new URL('worker-main.js', import.meta.url);
const QUICK_WORK_MS = 2 * 60_000;
const INTERRUPTED = { reason: 'interrupted', message: 'the daemon stopped before the checks were done' };

/** Everything that the API can ask about transforms. */
export class TransformsService {
  readonly review: Review<Proposal>;
  readonly stopgaps: Stopgaps;
  private readonly evidence: IncidentEvidence;
  private readonly scheduler: ProposalScheduler;
  private readonly limits = new RequestLimits();

  private constructor(private readonly context: Context) {
    this.evidence = new IncidentEvidence(context);
    this.scheduler = new ProposalScheduler(context, this.evidence);
    this.review = new Review(context.host, new TransformReview(context), context.closing);
    this.stopgaps = new Stopgaps(context, this.review.changes);
    context.host.events.on('incident', ({ target, key }) => {
      if (routeOfKey(this.evidence.routes(target), key)) this.scheduler.proposeUnasked();
    });
  }

  static async open(host: TransformsPort, closing: AbortSignal): Promise<TransformsService> {
    const proposals = new ProposalStore(host);
    await proposals.load();
    for (const proposal of proposals.all()) {
      if (proposal.state === 'checking')
        await proposals.put({ ...proposal, state: 'failed', refusal: INTERRUPTED }, { mustStore: false });
    }
    return new TransformsService({
      host,
      closing,
      proposals,
      quick: new WorkerQueue(WORKER, QUICK_WORK_MS, closing),
      slow: new WorkerQueue(WORKER, SLOW_WORK_MS, closing),
    });
  }

  async configure(): Promise<void> {
    this.review.resume();
    this.scheduler.proposeUnasked();
    await this.stopgaps.configure();
    await this.evidence.sweepPools();
  }

  /** Surrounds whatever does work for a request, and turns its refusal into an HttpError. */
  async whileEnabled<Result>(work: () => Promise<Result>): Promise<Result> {
    try {
      if (!this.context.host.settings().repair.enabled) throw new Refused('repair-off', REPAIR_OFF);
      return await work();
    } catch (error) {
      throw asHttpError(this.context, error);
    }
  }

  async schemaMismatch(id: string): Promise<PayloadMismatch | null> {
    const incident = await incidentNamed(this.context.host, id);
    const declared = routeOfKey(this.evidence.routes(incident.target), incident.key ?? '');
    const dataset =
      this.evidence.notes(id).dataset ?? (declared && (await this.evidence.collect(incident, declared, false)));
    if (!dataset) return null;
    const lines = dataset.faults.map(
      (fault) => `${sentenceOf(fault)} (${fault.samples} of ${counted(dataset.failing, 'failing sample')})`,
    );
    const faults = dataset.faults.slice(0, 3).map(sentenceOf).join('; ');
    return {
      route: dataset.route,
      lines,
      summary: `The body of ${dataset.route} no longer fits its schema: ${faults}`,
    };
  }

  async view(id: string): Promise<views.TransformsView> {
    const incident = await incidentNamed(this.context.host, id);
    const { enabled, repos } = this.context.host.settings().repair;
    const proposals = this.context.proposals.of(id);
    let route: string | null = null;
    let unavailable = enabled ? null : REPAIR_OFF;
    try {
      route = this.evidence.routeOf(incident).route;
    } catch (error) {
      unavailable ??= messageOf(error);
    }
    const { dataset, manualRepairs } = this.evidence.notes(id);
    return {
      ...{ incident: id, enabled, route, unavailable, repository: repos.has(incident.target), manualRepairs },
      dataset: dataset ?? proposals[0]?.dataset ?? null,
      active: proposals.find(isActive)?.id ?? null,
      proposals: proposals.map((proposal) => show(this.context, proposal)),
    };
  }

  async export(id: string): Promise<views.TransformsExport> {
    const { host, quick, proposals } = this.context;
    const dataset = await this.datasetOf(await incidentNamed(host, id), undefined).catch((error: unknown) => {
      if (error instanceof Refused && ['no-schema', 'unknown-route', 'no-failing-samples'].includes(error.reason))
        return proposals.of(id)[0]?.dataset;
      throw error;
    });
    const samples = dataset
      ? await quick.run('read', { stateDir: host.settings().stateDir, dataset: dataset.id })
      : null;
    const patches = proposals
      .of(id)
      .flatMap(({ id: proposal, patch }) => (patch ? [[proposal, patch.diff] as const] : []));
    return { ...(await this.view(id)), dataset: dataset ?? null, samples, patches: Object.fromEntries(patches) };
  }

  /** The body is passed on unread: it is raw traffic, and may be large. */
  async addSamples(target: string, raw: Uint8Array): Promise<views.SamplesReceipt> {
    const { host, quick } = this.context;
    if (!host.control.target(target)) unknownTarget(host.control, target);
    const receipt = await quick.run('samples', {
      stateDir: host.settings().stateDir,
      target,
      routes: this.evidence.routes(target),
      raw,
    });
    this.scheduler.proposeUnasked();
    return receipt;
  }

  async replay(id: string, { route, operations = [] }: ReplayRequest): Promise<views.ReplayView> {
    const { host, quick } = this.context;
    const dataset = await this.datasetOf(await incidentNamed(this.context.host, id), route);
    return quick.run('replay', { stateDir: host.settings().stateDir, dataset: dataset.id, operations });
  }

  async recordManualRepair(id: string, request: ManualRepairRequest, actor: string): Promise<views.TransformsView> {
    const { redactor, log } = this.context.host;
    const { target } = await incidentNamed(this.context.host, id);
    const summary = redactor.clean(request.summary, 1000);
    const reference = request.reference ? redactor.clean(request.reference) : null;
    await this.evidence.recordManualRepair(id, { actor, at: isoTime(Date.now()), summary, reference });
    log.info({ incident: id, target, actor }, `${target} #${id} was repaired by hand: ${summary}`);
    return this.view(id);
  }

  async propose(id: string, request: ProposalRequest, actor: string): Promise<views.ProposalReceipt> {
    const incident = await incidentNamed(this.context.host, id);
    const over = this.limits.take(actor, this.context.host.loop.now());
    if (over) throw tooMany('rate-limited', over.message, over.waitMs);
    const { proposal, duplicate } = await this.scheduler.request(incident, request, actor);
    return { id: proposal.id, duplicate, proposal: show(this.context, proposal) };
  }

  list(): views.ProposalList {
    return { proposals: this.context.proposals.all().map((proposal) => show(this.context, proposal)) };
  }

  /** Cheaper than `list`, which lays out every diff. */
  awaitingReview(): Proposal[] {
    return this.context.proposals.all().filter(({ state }) => state === 'ready');
  }

  proposal(id: string): views.ProposalView {
    return show(this.context, this.context.proposals.find(id));
  }

  async reject(id: string, why: string | null, actor: string): Promise<void> {
    await this.review.reject(id, actor, why);
    const rejected = this.context.proposals.find(id);
    if (rejected.approval && hasProxy(this.context, rejected)) await this.stopgaps.refresh(rejected.target);
  }

  /** While a proposal is active, its dataset is the incident's. */
  private datasetOf(incident: IncidentSummary, route: string | undefined): Promise<views.DatasetView> {
    return this.scheduler.queue.take(async () => {
      const active = this.context.proposals.of(incident.id).find(isActive);
      return active?.dataset ?? this.evidence.freeze(incident, this.evidence.routeOf(incident, route));
    });
  }
}
