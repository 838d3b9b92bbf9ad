import { join } from 'node:path';
import { HttpError, quoted, requireStored, unknownIncident } from '../../api/route.js';
import type { Investigation } from '../../contracts/investigation-views.js';
import type { IncidentSummary } from '../../contracts/messages.js';
import { findIncident } from '../../daemon/incidents.js';
import { AUTOMATIC } from '../../engine/attempts.js';
import { summarise } from '../../engine/incident-view.js';
import { SerialQueue } from '../../sys/serial-queue.js';
import { messageOf, Refused } from '../../text/errors.js';
import { isoTime } from '../../text/time.js';
import { deliveryQueue } from '../delivery/worker.js';
import { patchFingerprint } from '../review/fingerprint.js';
import { approve } from './approval.js';
import { refuse, toPursue, toStart, toStartAlone } from './obstacles.js';
import type { CodeFixPort } from './port.js';
import { FixQueue } from './queue.js';
import { AUTO, inProgress, summaryOf, type Fix, type FixRecords } from './records.js';
import { Releases } from './releases.js';
import type { CodeFix, IncidentCodeFixes } from './views.js';

/** What reviewers, and `repair.auto` in their place, can do with code fixes. */
export class FixReview {
  readonly releases: Releases;
  private readonly fixQueue: FixQueue;
  /** Decisions are taken one at a time, so that each sees what the last one did. */
  private readonly decisions = new SerialQueue();
  private readonly closing = new AbortController();
  private readonly deliveries = deliveryQueue(this.closing.signal);

  constructor(
    private readonly host: CodeFixPort,
    private readonly records: FixRecords,
  ) {
    this.releases = new Releases(host, records);
    this.fixQueue = new FixQueue(host, records, this.releases, (id) => this.offer(id));
    host.peers.investigation?.onEnded((investigation) => this.consider(investigation));
  }

  configure(): void {
    this.releases.commit();
    this.fixQueue.wake();
  }

  close(): Promise<void> {
    this.closing.abort();
    return this.fixQueue.close();
  }

  async ofIncident(id: string): Promise<IncidentCodeFixes> {
    const incident = await this.incident(id);
    const all = this.records.all();
    const fixes = await Promise.all(all.filter((fix) => fix.incident === id).map((fix) => this.show(fix.id)));
    return { fixes, obstacle: toStart(this.host, incident, all) };
  }

  async show(id: string): Promise<CodeFix> {
    const fix = this.find(id);
    const { sandbox, checks, tests, agentOutput, diff } = await this.fixQueue.dossierOf(id);
    return { ...summaryOf(fix), sandbox, checks, tests, agentOutput, diff };
  }

  async patch(id: string): Promise<string> {
    const { baseCommit, fingerprint, state } = this.find(id);
    if (baseCommit === null) refuse({ reason: 'no-patch', why: `code fix ${id} is ${state}, and has no patch` });
    const { patch } = await this.fixQueue.dossierOf(id);
    if (patch !== null && patchFingerprint(baseCommit, patch) === fingerprint) return patch;
    return refuse({ reason: 'patch-lost', why: `the stored patch of code fix ${id} is missing or was altered` });
  }

  async start(id: string, actor: string): Promise<CodeFix> {
    const incident = await this.incident(id);
    const all = this.records.all();
    const active = all.find((fix) => fix.incident === id && inProgress(fix));
    if (active) return this.show(active.id);
    const obstacle = toStart(this.host, incident, all);
    if (obstacle) refuse(obstacle);
    const fix = this.queue(incident, actor);
    requireStored(await this.host.loop.stored());
    return this.show(fix);
  }

  async approve(id: string, fingerprint: string, actor: string): Promise<CodeFix> {
    await this.decisions.take(async () => {
      const fix = this.find(id);
      if (fix.fingerprint !== null && !fix.fingerprint.startsWith(fingerprint))
        refuse({ reason: 'wrong-fingerprint', why: `that is not the fingerprint of code fix ${id}` });
      if (fix.state !== 'ready') refuse({ reason: 'not-ready', why: `code fix ${id} is ${fix.state}` });
      await this.patch(id);
      this.audit('approve', fix, actor);
      await approve(this.host, this.records, this.releases, fix, actor);
    });
    return this.show(id);
  }

  async reject(id: string, actor: string): Promise<CodeFix> {
    await this.decisions.take(async () => {
      const fix = this.find(id);
      if (!['queued', 'running', 'ready'].includes(fix.state))
        refuse({ reason: 'too-late', why: `code fix ${id} is ${fix.state}` });
      this.audit('reject', fix, actor);
      this.records.enter(id, 'rejected', { reason: 'rejected', why: `${actor} turned it down` });
      this.fixQueue.callOff(id);
      this.fixQueue.wake();
      requireStored(await this.host.loop.stored());
    });
    return this.show(id);
  }

  async deliver(id: string, actor: string): Promise<CodeFix> {
    const fix = this.find(id);
    const { baseCommit, fingerprint, approvedBy, target, incident } = fix;
    const { repair, stateDir } = this.host.settings();
    const repo = repair.repos.get(target);
    if (approvedBy === null || baseCommit === null || fingerprint === null)
      refuse({ reason: 'not-approved', why: `code fix ${id} has not been approved` });
    if (!repair.enabled) refuse({ reason: 'repair-off', why: 'repair.enabled is false' });
    if (!repo) refuse({ reason: 'not-configured', why: `${target} has no repair.repo` });
    if (fix.delivery) return this.show(id);
    if (fix.state === 'rolled-back')
      refuse({ reason: 'rolled-back', why: `code fix ${id} was rolled back; "code-fix patch" still prints it` });
    this.audit('deliver', fix, actor);
    const request = {
      ...{ repo, github: repair.github, workDir: join(stateDir, 'code-fixes', 'delivery'), id: `fix-${id}` },
      patch: { diff: await this.patch(id), baseCommit, fingerprint },
      approvedFingerprint: fingerprint,
      title: `Mend the cause of incident ${incident} of ${target}`,
      description:
        'Written by a coding agent. Its test failed before the fix, and passes after it with the whole suite.',
    };
    const result = await this.deliveries.run('deliver', request).catch((error: unknown) => {
      if (error instanceof Refused) return { ok: false as const, reason: error.reason, message: error.message };
      throw error;
    });
    if (!result.ok) refuse({ reason: result.reason, why: this.host.redactor.clean(result.message, 500) });
    this.records.change(id, { delivery: { branch: result.branch, pullRequestUrl: result.pullRequest?.url ?? null } });
    return this.show(id);
  }

  /** An incident gets one fix unasked, once its cause is known to lie in the code. */
  private consider({ incident: id, cause, remedy }: Investigation): void {
    const { host } = this;
    const { auto, rules } = host.settings().codeFix;
    const open = host.loop.state.incidents.get(id);
    if (auto === 'off' || !open || !rules.has(open.target) || !cause || remedy?.kind !== 'code-fix') return;
    const all = this.records.all();
    if (all.some(({ incident }) => incident === id)) return;
    const obstacle = toStartAlone(host, summarise(open), all);
    if (!obstacle) this.queue(open, null);
    else host.log.info({ incident: id, reason: obstacle.reason }, `no code fix starts for #${id}: ${obstacle.why}`);
  }

  /** A fix has passed every check. */
  private async offer(id: string): Promise<void> {
    const { host, records } = this;
    const { fingerprint, incident, target } = this.find(id);
    const { sandbox } = await this.fixQueue.dossierOf(id);
    if (host.settings().codeFix.auto === 'deploy' && sandbox !== 'none') {
      const obstacle =
        toPursue(host, incident) ??
        (await this.approve(id, fingerprint ?? '', AUTOMATIC).then(
          () => null,
          (error: unknown) => ({
            reason: error instanceof HttpError ? error.reason : 'deploy-failed',
            why: messageOf(error),
          }),
        ));
      if (obstacle && records.get(id)?.state === 'ready') records.enter(id, 'ready', obstacle);
    }
    const { state } = this.find(id);
    if (state === 'rejected' || state === 'lapsed') return;
    const open = host.loop.state.incidents.get(incident);
    const detail = { evidence: undefined, timeline: undefined, investigation: undefined, options: undefined };
    const outlook = state === 'ready' ? 'awaits a reviewer' : 'is going live, as repair.auto allows';
    host.peers.paging.notice({
      kind: 'fix-ready',
      key: `code-${id}`,
      incident: open ? summarise(open) : { ...(await this.incident(incident)), ...detail },
      summary: `A code fix for ${target} passed every check, and ${outlook}.`,
      next: `code-fix show ${id}`,
    });
  }

  private queue({ id: incident, target }: { id: string; target: string }, startedBy: string | null): string {
    const earlier = this.records.all().filter((fix) => fix.incident === incident);
    const id = `${incident}-${Math.max(0, ...earlier.map((fix) => Number(fix.id.split('-')[1]))) + 1}`;
    const now = isoTime(Date.now());
    const fix: Fix = {
      ...{ id, incident, target, state: 'queued', reason: null, why: null, startedBy, startedAt: now, changedAt: now },
      ...{ baseCommit: null, fingerprint: null, approvedBy: null, generation: null, delivery: null },
      ...{ queuedAt: this.host.loop.now(), scratch: null, carries: null, release: null, deployment: null },
    };
    this.records.put(fix);
    this.audit('start', fix, startedBy ?? AUTO);
    this.fixQueue.wake();
    return id;
  }

  private audit(verb: string, { id, incident, target }: Fix, actor: string): void {
    const fields = { verb: `code-fix-${verb}`, fix: id, incident, target, actor };
    this.host.log.info(fields, `${actor} asked to ${verb} code fix ${id}`);
  }

  private find(id: string): Fix {
    const fix = this.records.get(id);
    if (!fix) throw new HttpError(404, 'unknown-fix', `no code fix has the id ${quoted(id)}`);
    return fix;
  }

  private async incident(id: string): Promise<IncidentSummary> {
    return (await findIncident(this.host.loop, this.host.history, id)) ?? unknownIncident(id);
  }
}
