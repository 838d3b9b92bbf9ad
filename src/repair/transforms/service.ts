import { unknownIncident, unknownTarget } from '../../api/route.js';
import type { IncidentSummary } from '../../contracts/messages.js';
import { summarise } from '../../engine/incident-view.js';
import { sentenceOf } from '../../payload/schema.js';
import { SerialQueue } from '../../sys/serial-queue.js';
import { SLOW_WORK_MS, WorkerQueue } from '../../sys/worker/queue.js';
import { counted } from '../../text/counted.js';
import { messageOf, Refused } from '../../text/errors.js';
import { isoTime } from '../../text/time.js';
import { deliveryQueue } from '../delivery/worker.js';
import type { ApprovalRequest, ManualRepairRequest, ProposalRequest, ReplayRequest } from './candidate.js';
import { asHttpError, hasProxy, REPAIR_OFF, show, tooMany, type Context } from './context.js';
import { Evidence } from './evidence.js';
import { RequestLimits } from './limits.js';
import type { TransformsPort } from './port.js';
import { ProposalScheduler } from './proposal-scheduler.js';
import { isActive, type Proposal } from './proposal.js';
import { Proposals } from './proposals.js';
import { proposalNamed, Review } from './review.js';
import { routeOfKey } from './route-names.js';
import type { TransformsApi } from './routes.js';
import { Stopgaps } from './stopgaps.js';
import type * as views from './views.js';

const WORKER = new URL('worker-main.js', import.meta.url);
const QUICK_WORK_MS = 2 * 60_000;
const INTERRUPTED = { reason: 'interrupted', message: 'the daemon stopped before the checks were done' };

/** Everything that the API can ask about transforms. */
export class TransformsService implements TransformsApi {
  private readonly evidence: Evidence;
  private readonly proposing: ProposalScheduler;
  private readonly review: Review;
  private readonly stopgaps: Stopgaps;
  private readonly limits = new RequestLimits();

  private constructor(private readonly context: Context) {
    const decisions = new SerialQueue();
    this.evidence = new Evidence(context);
    this.proposing = new ProposalScheduler(context, this.evidence);
    this.review = new Review(context, decisions);
    this.stopgaps = new Stopgaps(context, decisions);
    context.host.events.on('incident', ({ target, key }) => {
      if (routeOfKey(this.evidence.routes(target), key)) this.proposing.volunteer();
    });
  }

  static async open(host: TransformsPort, closing: AbortSignal): Promise<TransformsService> {
    const proposals = new Proposals(host.settings().stateDir, ({ incident }) =>
      host.events.emit('changed', 'repair', incident),
    );
    await proposals.load(host.log);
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
      deliveries: deliveryQueue(closing),
    });
  }

  async configure(): Promise<void> {
    for (const { id } of this.context.proposals.all()) this.review.resume(id);
    this.proposing.volunteer();
    await this.stopgaps.configure();
    await this.evidence.sweepPools();
  }

  async misfit(id: string): Promise<views.Misfit | null> {
    const incident = await this.incident(id);
    const declared = routeOfKey(this.evidence.routes(incident.target), incident.key ?? '');
    const dataset =
      this.evidence.notes(id).dataset ?? (declared && (await this.evidence.survey(incident, declared, false)));
    if (!dataset) return null;
    const lines = dataset.faults.map(
      (fault) => `${sentenceOf(fault)} (${fault.samples} of ${counted(dataset.failing, 'failing sample')})`,
    );
    return {
      ...dataset,
      lines,
      summary: `The body of ${dataset.route} no longer fits its schema: ${dataset.faults.slice(0, 3).map(sentenceOf).join('; ')}`,
    };
  }

  async view(id: string): Promise<views.TransformsView> {
    const incident = await this.incident(id);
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

  export(id: string): Promise<views.TransformsExport> {
    const { host, quick, proposals } = this.context;
    return this.whileOn(async () => {
      const dataset = await this.datasetOf(await this.incident(id), undefined).catch((error: unknown) => {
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
    });
  }

  addSamples(target: string, raw: Uint8Array): Promise<views.SamplesReceipt> {
    const { host, quick } = this.context;
    return this.whileOn(async () => {
      if (!host.control.target(target)) unknownTarget(host.control, target);
      const receipt = await quick.run('samples', {
        stateDir: host.settings().stateDir,
        target,
        routes: this.evidence.routes(target),
        raw,
      });
      this.proposing.volunteer();
      return receipt;
    });
  }

  replay(id: string, { route, operations = [] }: ReplayRequest): Promise<views.ReplayView> {
    const { host, quick } = this.context;
    return this.whileOn(async () => {
      const dataset = await this.datasetOf(await this.incident(id), route);
      return quick.run('replay', { stateDir: host.settings().stateDir, dataset: dataset.id, operations });
    });
  }

  recordManualRepair(id: string, request: ManualRepairRequest, actor: string): Promise<views.TransformsView> {
    const { redactor, log } = this.context.host;
    return this.whileOn(async () => {
      const { target } = await this.incident(id);
      const summary = redactor.clean(request.summary, 1000);
      const reference = request.reference ? redactor.clean(request.reference) : null;
      await this.evidence.recordManualRepair(id, { actor, at: isoTime(Date.now()), summary, reference });
      log.info({ incident: id, target, actor }, `${target} #${id} was repaired by hand: ${summary}`);
      return this.view(id);
    });
  }

  propose(id: string, request: ProposalRequest, actor: string): Promise<views.ProposalReceipt> {
    return this.whileOn(async () => {
      const incident = await this.incident(id);
      const over = this.limits.take(actor, this.context.host.loop.now());
      if (over) throw tooMany('rate-limited', over.message, over.waitMs);
      const { proposal, duplicate } = await this.proposing.request(incident, request, actor);
      return { id: proposal.id, duplicate, proposal: show(this.context, proposal) };
    });
  }

  list(): views.ProposalList {
    return { proposals: this.context.proposals.all().map((proposal) => show(this.context, proposal)) };
  }

  /** Cheaper than `list`, which lays out every diff. */
  awaitingReview(): Proposal[] {
    return this.context.proposals.all().filter(({ state }) => state === 'ready');
  }

  proposal(id: string): views.ProposalView {
    return show(this.context, proposalNamed(this.context, id));
  }

  approve(id: string, request: ApprovalRequest, actor: string): Promise<views.ProposalView> {
    return this.decide(() => this.review.approve(id, request, actor));
  }

  reject(id: string, why: string | null, actor: string): Promise<views.ProposalView> {
    return this.decide(async () => {
      const rejected = await this.review.reject(id, why, actor);
      if (rejected.approval && hasProxy(this.context, rejected)) await this.stopgaps.refresh(rejected.target);
      return rejected;
    });
  }

  deliver(id: string): Promise<views.ProposalView> {
    return this.decide(() => this.review.deliver(id));
  }

  switchOn(id: string, duration: string | null, actor: string): Promise<views.ProposalView> {
    return this.decide(() => this.stopgaps.switchOn(id, duration, actor));
  }

  switchOff(id: string, actor: string): Promise<views.ProposalView> {
    return this.decide(() => this.stopgaps.switchOff(id, actor));
  }

  private async incident(id: string): Promise<IncidentSummary> {
    const { loop, history } = this.context.host;
    const open = loop.state.incidents.get(id);
    return open ? summarise(open) : ((await history.get(id)) ?? unknownIncident(id));
  }

  /** While a proposal is active, its dataset is the incident's. */
  private datasetOf(incident: IncidentSummary, route: string | undefined): Promise<views.DatasetView> {
    return this.proposing.queue.take(async () => {
      const active = this.context.proposals.of(incident.id).find(isActive);
      return active?.dataset ?? this.evidence.freeze(incident, this.evidence.routeOf(incident, route));
    });
  }

  private decide(work: () => Promise<Proposal>): Promise<views.ProposalView> {
    return this.whileOn(async () => show(this.context, await work()));
  }

  private async whileOn<Result>(work: () => Promise<Result>): Promise<Result> {
    try {
      if (!this.context.host.settings().repair.enabled) throw new Refused('repair-off', REPAIR_OFF);
      return await work();
    } catch (error) {
      throw asHttpError(this.context, error);
    }
  }
}
