import type { Trial } from '../../daemon/peers.js';
import type { Incident } from '../../engine/incident-state.js';
import { FLAPPING_REOPENINGS } from '../../engine/pages.js';
import { REASONS } from '../../engine/reasons.js';
import { formatDuration } from '../../text/duration.js';
import { finding } from './findings.js';
import type { CheckFinding } from './views.js';

const FAILURES_IN_A_ROW = 3;
const RECENT_MS = 86_400_000;

const orPassed = (findings: CheckFinding[], subject: string, detail: string): CheckFinding[] =>
  findings.length > 0 ? findings : [finding(subject, 'passed', detail)];

/** A plan that is under way and does not move has failed. One that waits for something else is a warning. */
export function checkStalledPlans(incidents: readonly Incident[], now: number, stalledAfterMs: number): CheckFinding[] {
  const findings = incidents.flatMap(({ id, target, state, reason, changedAt }) => {
    const underWay = state === 'acting' || state === 'verifying';
    const waits = state === 'waiting' || state === 'awaiting-approval';
    if (!(underWay || waits) || now - changedAt < stalledAfterMs) return [];
    const detail = `incident ${id} has been ${state} for ${formatDuration(now - changedAt)}: ${REASONS[reason]}`;
    return [finding(target, underWay ? 'failed' : 'warning', detail)];
  });
  return orPassed(findings, 'plans', `none has stood still for ${formatDuration(stalledAfterMs)}`);
}

/** Once the problem has gone by other means, there is no need to wake anybody. */
export function checkFailingRemedies(
  byTarget: ReadonlyMap<string, readonly Trial[]>,
  incidents: readonly Incident[],
  wallMs: number,
): CheckFinding[] {
  const unmended = new Set(incidents.filter(({ state }) => state !== 'watching').map(({ id }) => id));
  const findings = [...byTarget].flatMap(([target, trials]) => {
    const streaks = new Map<string, string[]>();
    for (const { incident, atMs, action, class: cause, result } of trials) {
      if (result === 'rejected' || atMs < wallMs - RECENT_MS) continue;
      const remedy = `${action} for ${cause}`;
      streaks.set(remedy, result === 'failed' ? [...(streaks.get(remedy) ?? []), incident] : []);
    }
    return [...streaks]
      .filter(([, ids]) => ids.length >= FAILURES_IN_A_ROW)
      .map(([remedy, ids]) =>
        finding(
          target,
          ids.some((id) => unmended.has(id)) ? 'failed' : 'warning',
          `${remedy} has failed ${ids.length} times in a row`,
        ),
      );
  });
  return orPassed(findings, 'remedies', `none has failed ${FAILURES_IN_A_ROW} times in a row in the last day`);
}

export function checkFlapping(incidents: readonly Incident[]): CheckFinding[] {
  const findings = incidents
    .filter(({ reopenings }) => reopenings >= FLAPPING_REOPENINGS)
    .map(({ id, target, reopenings }) => finding(target, 'failed', `incident ${id} has come back ${reopenings} times`));
  return orPassed(findings, 'incidents', 'none keeps coming back');
}
