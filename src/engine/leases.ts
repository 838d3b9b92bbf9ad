import type { Target } from '../contracts/settings.js';
import { REBALANCE_SKILL } from '../contracts/skill.js';
import { neededBy, setRun } from './condition.js';
import type { ActOrder, Result, ShedMember } from './events.js';
import { ownHold } from './holds.js';
import { closeIncident, findIncident, openIncident } from './incident.js';
import { rungOf, type Step } from './ladder.js';
import { page } from './pages.js';
import type { Pass } from './pass.js';
import type { Lease, Loan, Operation, TargetState } from './state.js';
import { escalate } from './transitions.js';

const UNDO_RETRY_MS = 10_000;
const UNDO_FAILED = 'undo-failed';

function modeFor({ shed }: Target, name: string): Lease['mode'] {
  if (shed.limit.has(name)) return 'limit';
  return shed.stop.includes(name) ? 'stop' : 'pause';
}

/** The declared lower-priority targets that this step can make yield now. One that is shed has its lease renewed. */
export function sheddable(pass: Pass, config: Target, { actuator, skill }: Step): ShedMember[] {
  const names = skill === REBALANCE_SKILL ? lowestTiers(pass, config) : (rungOf(config, actuator)?.sheds ?? []);
  return names
    .filter((name) => canYield(pass, name))
    .map((name) => ({ name, mode: pass.target(name).lease?.mode ?? modeFor(config, name) }));
}

function canYield(pass: Pass, name: string): boolean {
  const { intent, request, run, lease } = pass.target(name);
  const free = !intent && !request && !pass.runtime(name).operation && !ownHold(pass, name);
  return free && (lease !== null || run === 'up' || run === 'external');
}

/** Our children of lower priority that are shed already, and the lowest tier of those that are not. */
function lowestTiers(pass: Pass, config: Target): string[] {
  const needed = neededBy(pass, config);
  const lower = [...pass.world.targets.values()].filter(
    (other) => other.process && other.priority < config.priority && !needed.has(other) && canYield(pass, other.name),
  );
  const tier = Math.min(...lower.filter(({ name }) => !pass.target(name).lease).map(({ priority }) => priority));
  return lower.filter(({ priority }) => priority <= tier).map(({ name }) => name);
}

export function canShed(pass: Pass, config: Target, step: Step): boolean {
  const theirChoice = step.skill === undefined && rungOf(config, step.actuator)?.sheds.length === 0;
  return theirChoice || sheddable(pass, config, step).length > 0;
}

/** Writes down what a shed is about to do, so that it is undone whatever happens next. */
export function takeLeases(pass: Pass, owner: TargetState, order: ActOrder, operation: Operation): void {
  const { actuator, incident, attempt, until, members } = order;
  if (until === null) return;
  const loan: Loan = { actuator, incident, attempt, until, overdue: false };
  if (members.length === 0) owner.loans = [...owner.loans.filter((other) => other.actuator !== actuator), loan];
  for (const { name, mode } of members) {
    pass.target(name).lease = { ...loan, mode };
    pass.runtime(name).operation = { ...operation, kind: 'lent', incident: null };
    pass.agenda.add(name);
  }
}

/** Frees the targets that a shed was working on. If it went wrong, whatever it did is undone at once. */
export function shedEnded(pass: Pass, owner: TargetState, operation: Operation, { failure }: Result): void {
  const stands = failure === null || failure === 'uncertain';
  if (!stands) {
    owner.loans = owner.loans.map((loan) =>
      loan.actuator === operation.actuator ? { ...loan, until: pass.now } : loan,
    );
  }
  for (const [name, runtime] of pass.state.runtimes) {
    if (runtime.operation?.id !== operation.id || runtime.operation.kind !== 'lent') continue;
    const target = pass.target(name);
    Object.assign(pass.runtime(name), { operation: null, seen: null });
    if (target.lease?.mode === 'stop') setRun(pass, target, 'idle');
    if (target.lease && !stands) target.lease = { ...target.lease, until: pass.now };
    pass.agenda.add(name);
  }
}

/** Orders the undo of a shed that is due, or with `early` of any that is not waiting to be retried. */
export function endSheds(pass: Pass, target: TargetState, early: { lease: boolean; loans: boolean }): boolean {
  const { name, lease, loans } = target;
  const due = (loan: Loan, now: boolean): boolean => (now && !loan.overdue) || pass.reached(name, loan.until);
  const loan = loans.find((each) => due(each, early.loans));
  if (lease && due(lease, early.lease)) pass.operate(name, { ...lease, kind: 'unshed' });
  else if (loan) pass.operate(name, { ...loan, kind: 'repay' });
  return pass.runtime(name).operation !== null;
}

/** What is left of a lease after its undo: nothing, or one that failed and is to be tried again. */
function afterUndo<Kind extends Loan>(pass: Pass, loan: Kind, { failure }: Result): Kind | null {
  return failure === null ? null : { ...loan, until: pass.now + UNDO_RETRY_MS, overdue: true };
}

/** A shed that will not end is an incident of its own, since the one that it was made for may be long over. */
function reportOverdue(pass: Pass, target: TargetState, { detail }: Result): void {
  const overdue = [target.lease, ...target.loans].some((loan) => loan?.overdue);
  const known = findIncident(pass, target.name, 'ambiguous', UNDO_FAILED);
  if (overdue) {
    const incident = known ?? openIncident(pass, target.name, 'ambiguous', UNDO_FAILED, UNDO_FAILED);
    if (incident.ignored) return;
    escalate(pass, incident, UNDO_FAILED, detail);
    page(pass, incident, UNDO_FAILED);
  } else if (known) {
    closeIncident(pass, known, 'healthy');
  }
}

export function unshedEnded(pass: Pass, target: TargetState, result: Result): void {
  target.lease = target.lease && afterUndo(pass, target.lease, result);
  if (pass.world.targets.has(target.name)) reportOverdue(pass, target, result);
  if (target.lease) return;
  setRun(pass, target, result.running === null ? 'external' : result.running ? 'up' : 'idle');
}

export function repayEnded(pass: Pass, target: TargetState, actuator: string, result: Result): void {
  target.loans = target.loans.flatMap((loan) =>
    loan.actuator === actuator ? (afterUndo(pass, loan, result) ?? []) : loan,
  );
  reportOverdue(pass, target, result);
}
