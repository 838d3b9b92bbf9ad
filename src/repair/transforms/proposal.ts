import { bootId, uptimeMs } from '../../sys/boot.js';
import { sha256 } from '../../text/digest.js';
import { Refused } from '../../text/errors.js';
import { canonical } from './files.js';
import type { Verdict } from './gate.js';
import type { ProposalAction, ProposalView, StopgapView } from './views.js';

/** A proposal as it is stored. */
export interface Proposal extends Omit<ProposalView, 'patch' | 'advice' | 'stopgap' | 'actions'> {
  readonly v: 1;
  /** A digest of the dataset and the settings that it was checked against. */
  readonly basis: string;
  /** Whether a failure is a verdict, and would be the same another time. */
  readonly settled: boolean;
  /** For a refused patch: the commits that it was tried on. */
  readonly repositoryState: string | null;
  /** The ids of the samples that the candidate cites. */
  readonly evidence: readonly string[];
  readonly patch: (NonNullable<Verdict['patch']> & { readonly branch: string }) | null;
  readonly stopgap: (StopgapView & { readonly bootId: string; readonly untilUptimeMs: number }) | null;
}

export function fingerprintOf(candidate: unknown): string {
  return sha256(canonical(candidate));
}

/** Whether it still holds what passed the gate and what was approved. */
export function isAsApproved({ operations, explanation, evidence, patch, approval }: Proposal): boolean {
  return (
    approval?.candidate === fingerprintOf({ operations, explanation, evidence }) &&
    approval.patch === (patch?.fingerprint ?? null)
  );
}

/** A patch that the branch has moved away from can never be delivered, so it makes way for a new one. */
export function isActive({ state, delivery }: Proposal): boolean {
  return (
    state !== 'failed' && state !== 'rejected' && !(state === 'approved' && delivery?.refusal?.reason === 'conflict')
  );
}

export function wrongState({ id, state, refusal }: Proposal, reason: string): Refused {
  const status = state === 'failed' ? `failed its checks: ${refusal?.message ?? ''}` : `is ${state}`;
  return new Refused(reason, `transform ${id} ${status}`);
}

export function liveStopgap({ stopgap }: Proposal): Proposal['stopgap'] {
  return stopgap?.bootId === bootId() && stopgap.untilUptimeMs > uptimeMs() ? stopgap : null;
}

export function actionsOf(proposal: Proposal, hasProxy: boolean): ProposalAction[] {
  const { state, patch } = proposal;
  const possible: Record<ProposalAction, boolean> = {
    approve: state === 'ready',
    deliver: state === 'approved' && patch !== null && isActive(proposal),
    'stopgap-on': hasProxy && proposal.approval !== null && state !== 'rejected',
    'stopgap-off': liveStopgap(proposal) !== null,
    reject: state === 'ready' || state === 'approved' || state === 'delivered',
  };
  return (Object.keys(possible) as ProposalAction[]).filter((action) => possible[action]);
}
