import { join } from 'node:path';
import { requireStored } from '../../api/route.js';
import type { Delivered, DeliveryRequest } from '../delivery/types.js';
import type { Decision, Fingerprints, ReviewPort } from '../review/port.js';
import type { DeliveryProgress } from '../review/views.js';
import type { Repo } from '../settings.js';
import { deployApproved } from './approval.js';
import { readPatch } from './details.js';
import { refuse } from './guards.js';
import type { CodeFixPort } from './port.js';
import type { FixQueue } from './queue.js';
import type { Fix, FixRecords } from './records.js';
import type { Releases } from './releases.js';

const DESCRIPTION =
  'Written by a coding agent. Its test failed before the fix, and passes after it with the whole suite.';

/** The review of a code fix. An approval deploys it, and it is delivered only when a reviewer asks for that too. */
export class FixReview implements ReviewPort<Fix> {
  readonly names = { noun: 'code fix', logField: 'fix' };

  constructor(
    private readonly host: CodeFixPort,
    private readonly records: FixRecords,
    private readonly releases: Releases,
    private readonly fixQueue: FixQueue,
  ) {}

  all = (): Fix[] => this.records.all();
  find = (id: string): Fix => this.records.find(id);
  fingerprints = ({ fingerprint }: Fix): Fingerprints | null => (fingerprint === null ? null : { fingerprint });
  progressOf = (fix: Fix): DeliveryProgress | null => fix.deliveryProgress ?? null;

  isDue(decision: Decision, fix: Fix): boolean {
    const why = `code fix ${fix.id} is ${fix.state}`;
    switch (decision) {
      case 'approve':
        return fix.state === 'ready' || refuse({ reason: 'not-ready', why });
      case 'reject':
        return ['queued', 'running', 'ready'].includes(fix.state) || refuse({ reason: 'too-late', why });
      case 'deliver':
        this.requireDeliverable(fix);
        return fix.delivery === null;
    }
  }

  async approve(fix: Fix, actor: string): Promise<void> {
    await readPatch(this.host.settings().stateDir, fix);
    this.records.audit('approve', fix, actor);
    await deployApproved(this.host, this.records, this.releases, fix, actor);
  }

  async reject(fix: Fix, actor: string): Promise<void> {
    this.records.audit('reject', fix, actor);
    this.records.enter(fix.id, 'rejected', { reason: 'rejected', why: `${actor} turned it down` });
    this.fixQueue.cancel(fix.id);
    this.fixQueue.wake();
    requireStored(await this.host.loop.stored());
  }

  async requestDelivery(fix: Fix, actor: string): Promise<void> {
    this.records.audit('deliver', fix, actor);
    const { tries = 0, refusal = null } = fix.deliveryProgress ?? {};
    this.records.change(fix.id, { deliveryProgress: { pending: true, tries, refusal } });
    await this.host.loop.stored();
  }

  async deliveryOf(fix: Fix): Promise<Omit<DeliveryRequest, 'github'>> {
    const { stateDir } = this.host.settings();
    const repo = this.requireDeliverable(fix);
    const patch = await readPatch(stateDir, fix);
    return {
      ...{ id: `fix-${fix.id}`, repo, workDir: join(stateDir, 'code-fixes', 'delivery') },
      ...{ patch, approvedFingerprint: patch.fingerprint },
      ...{ title: `Mend the cause of incident ${fix.incident} of ${fix.target}`, description: DESCRIPTION },
    };
  }

  recordTry({ id }: Fix, deliveryProgress: DeliveryProgress, delivered: Delivered | null): void {
    const delivery = delivered && { branch: delivered.branch, pullRequestUrl: delivered.pullRequest?.url ?? null };
    this.records.change(id, { deliveryProgress, delivery });
  }

  /** Gives the repository that it goes to. */
  private requireDeliverable({ id, target, state, approvedBy, delivery }: Fix): Repo {
    const { repair } = this.host.settings();
    const repo = repair.repos.get(target);
    if (approvedBy === null) refuse({ reason: 'not-approved', why: `code fix ${id} has not been approved` });
    if (!repair.enabled) refuse({ reason: 'repair-off', why: 'repair.enabled is false' });
    if (!repo) refuse({ reason: 'not-configured', why: `${target} has no repair.repo` });
    if (state === 'rolled-back' && !delivery)
      refuse({ reason: 'rolled-back', why: `code fix ${id} was rolled back; "code-fix patch" still prints it` });
    return repo;
  }
}
