import type { Target } from '../contracts/settings.js';
import { answersWithErrors } from './answering.js';
import { approvedPlan, bindToDeclaration } from './approvals.js';
import { failAttempt, setOutcome } from './attempts.js';
import {
  healthOf,
  runsUnrelatedSkill,
  isObservable,
  isSeenDead,
  isUnjudged,
  slowStartHint,
  startingUntil,
  startupMs,
} from './condition.js';
import type { LookResult } from './events.js';
import { markVerified, sawDeclaration } from './generations.js';
import type { Incident } from './incident-state.js';
import { closeIncident } from './incident.js';
import { routeOf } from './ladder.js';
import type { Pass } from './pass.js';
import { probePassed } from './probes.js';
import { escalate, transition } from './transitions.js';
import { isAboutDisk, judge, lateWordOfIllness, type Judgement } from './verdict.js';
import { recover } from './watch.js';

const CONFIRM_TIMEOUT_MS = 5000;
const SLOWEST_LOOK_INTERVAL_MS = 30_000;

/** Looks come often at first and more slowly as time passes. An incident that needs nobody is looked at least. */
function intervalMs(pass: Pass, incident: Incident): number {
  const { phase } = incident;
  if (phase.kind === 'verifying' || phase.kind === 'confirming') {
    return Math.min(Math.max((pass.now - phase.since) / 4, 100), 1000);
  }
  if (incident.state !== 'escalated') return SLOWEST_LOOK_INTERVAL_MS;
  return Math.min(Math.max((pass.now - incident.changedAt) / 10, 1000), SLOWEST_LOOK_INTERVAL_MS);
}

function firstLookAt(pass: Pass, config: Target, incident: Incident): number {
  const { phase } = incident;
  if (phase.kind === 'verifying') return phase.since + config.verify.settleMs;
  return phase.kind === 'confirming' || incident.clearedAt !== null ? pass.now : pass.now + intervalMs(pass, incident);
}

/** A target that started after the asking began gets its whole allowance. */
function deadline(pass: Pass, config: Target, incident: Incident, lagMs: number): number {
  const { phase } = incident;
  const { settleMs, timeoutMs } = config.verify;
  const { runSince } = pass.target(config.name);
  if (phase.kind === 'verifying') {
    const ours = isUnjudged(pass, config) ? 0 : startupMs(pass, config);
    const theirs = pass.runtime(config.name).seen?.startupMs ?? 0;
    return Math.max(phase.since, runSince) + settleMs + Math.max(timeoutMs, ours, theirs, lagMs);
  }
  if (phase.kind !== 'confirming') return Infinity;
  const patience = phase.since + Math.max(Math.min(timeoutMs, CONFIRM_TIMEOUT_MS), lagMs);
  return Math.max(patience, runSince + settleMs, isUnjudged(pass, config) ? 0 : startingUntil(pass, config));
}

/** Keeps one look at a time going for an incident whose symptom may still be there. */
export function keepLooking(pass: Pass, config: Target, incident: Incident): void {
  if (!isAboutDisk(incident) && !isObservable(pass, config.name)) {
    // A child that stays down fails no plan that was for some other trouble, and leaves nothing to look at either.
    const blind = incident.phase.kind === 'verifying' && pass.target(config.name).run === 'down';
    if (blind && pass.reached(config.name, deadline(pass, config, incident, 0)))
      verified(pass, config, incident, null, true);
    return;
  }
  // Monitoring cannot be asked, so outside a verification an alert is looked at only when there is news of it.
  const asking = incident.phase.kind === 'verifying' || incident.phase.kind === 'confirming';
  const onlyOnNews = incident.lagMs !== null && !asking && incident.clearedAt === null;
  if (onlyOnNews && (pass.looks.get(incident.id)?.nextAt ?? Infinity) > pass.now) return;
  const look =
    pass.looks.get(incident.id) ??
    pass.looks.set(incident.id, { pending: null, nextAt: firstLookAt(pass, config, incident) });
  look.nextAt = Math.min(
    look.nextAt,
    Math.max(firstLookAt(pass, config, incident), pass.now + intervalMs(pass, incident)),
  );
  if (look.pending || !pass.reached(config.name, look.nextAt)) return;
  look.pending = { id: pass.newId(), startedAt: pass.now };
  pass.effects.push({ kind: 'look', look: look.pending.id, incident });
}

/** There is news that the symptom may be gone. A verification still waits out its settling time. */
export function lookSoon(pass: Pass, config: Target, incident: Incident): void {
  const { phase } = incident;
  const nextAt = phase.kind === 'verifying' ? Math.max(pass.now, phase.since + config.verify.settleMs) : pass.now;
  pass.looks.set(incident.id, { pending: null, nextAt });
}

export function onLooked(pass: Pass, id: string, lookId: string, sighting: LookResult): void {
  const incident = pass.incidents.get(id);
  const config = incident && pass.world.targets.get(incident.target);
  const look = pass.looks.get(id);
  if (!incident || !config || look?.pending?.id !== lookId) return;
  pass.agenda.add(config.name);
  const { startedAt } = look.pending;
  // Monitoring gets its minutes to notice a fix, but not while our own eyes see that there was none.
  const seenIll = sighting.probe === false || healthOf(pass, config) === 'failing' || isSeenDead(pass, config.name);
  const endsAt = deadline(pass, config, incident, seenIll ? 0 : (incident.lagMs ?? 0));
  Object.assign(look, { pending: null, nextAt: Math.min(pass.now + intervalMs(pass, incident), endsAt) });

  const target = pass.target(config.name);
  if (!isAboutDisk(incident) && (!isObservable(pass, config.name) || startedAt < target.runSince)) return;
  if (sighting.probe) probePassed(pass, config);
  if (sighting.failure) pass.runtime(config.name).probeFailure = sighting.failure;
  if (sighting.probe && !sighting.slow) Object.assign(pass.runtime(config.name), { troubles: 0, assessment: null });
  if (sighting.drift) {
    sawDeclaration(pass, target, sighting.drift.declared);
    bindToDeclaration(pass, incident, sighting.drift.declared);
  }
  if (sighting.answer !== null && config.pattern) target.heardAt = pass.now;
  if (sighting.answer === 'unhealthy') Object.assign(incident, { deniedAt: pass.now, clearedAt: null });

  // Only a look that began after the deadline may end the asking, so a daemon that was suspended looks afresh.
  conclude(
    pass,
    config,
    incident,
    { judgement: judge(pass, config, incident, sighting), sighting },
    startedAt >= endsAt,
  );
}

function conclude(
  pass: Pass,
  config: Target,
  incident: Incident,
  { judgement, sighting }: { judgement: Judgement | null; sighting: LookResult },
  last: boolean,
): void {
  const { phase } = incident;
  switch (phase.kind) {
    case 'verifying':
      verified(pass, config, incident, judgement ?? lateWordOfIllness(pass, config, incident, phase.since), last);
      return;
    case 'confirming':
      confirmed(pass, config, incident, judgement, last);
      return;
    case 'due':
      if (judgement?.healthy) gone(pass, incident, judgement);
      return;
    case 'parked': {
      const driftedFromPin = phase.reason === 'rolled-back' && !!sighting.drift?.differences.length;
      const reportedSince = (incident.reportedAt ?? -Infinity) > incident.changedAt;
      const actionable = phase.reason === 'unconfirmed' || (driftedFromPin && reportedSince);
      if (judgement?.healthy) recover(pass, incident, judgement.by);
      // A late repeat of an alert is the verdict that its verification waited for in vain.
      else if (judgement && phase.reason === 'unverified' && incident.lagMs !== null)
        failAttempt(pass, config, incident, judgement.by);
      else if (judgement && actionable) transition(pass, incident, 'symptom-seen');
      return;
    }
    case 'acting':
    case 'stepping':
    case 'reverting':
    case 'watching':
    case 'closed':
      return;
  }
}

function verified(pass: Pass, config: Target, incident: Incident, judgement: Judgement | null, last: boolean): void {
  if (judgement?.healthy) {
    if (incident.attempts.at(-1)?.action !== 'shed' && !runsUnrelatedSkill(incident))
      markVerified(pass, pass.target(config.name));
    setOutcome(incident, 'healthy', judgement.by);
    recover(pass, incident, judgement.by);
  } else if (last && judgement) {
    const hint = slowStartHint(pass, config);
    const inVain = answersWithErrors(pass, incident) && !runsUnrelatedSkill(incident);
    failAttempt(pass, config, incident, hint ?? judgement.by, inVain ? 'in-vain' : 'transient');
  } else if (last) {
    setOutcome(incident, 'unverified');
    escalate(pass, incident, 'unverified');
  }
}

function confirmed(pass: Pass, config: Target, incident: Incident, judgement: Judgement | null, last: boolean): void {
  const harmless = routeOf(config, incident).length === 0 || config.mode === 'dry-run';
  if (judgement?.healthy) gone(pass, incident, judgement);
  else if (judgement || (last && (approvedPlan(incident) || harmless || hasYoungReport(pass, config, incident))))
    transition(pass, incident, 'symptom-seen');
  else if (last) escalate(pass, incident, 'unconfirmed');
}

/** A diagnosis that is younger than `maxAge`, and that neither an action nor its own source has overtaken. */
function hasYoungReport(pass: Pass, config: Target, { reportedAt, clearedAt }: Incident): boolean {
  const since = Math.max(pass.now - config.maxAgeMs, pass.target(config.name).lastActionAt ?? -Infinity);
  return clearedAt === null && reportedAt !== null && reportedAt > since;
}

/** With nothing done and nobody told, a symptom that has gone by the time we would act leaves nothing to watch. */
function gone(pass: Pass, incident: Incident, judgement: Judgement): void {
  const untouched = incident.attempts.length === 0 && incident.reopenings === 0;
  const aboutToAct = incident.phase.kind === 'confirming' || incident.state === 'waiting';
  if (untouched && aboutToAct) closeIncident(pass, incident, 'stale');
  else recover(pass, incident, judgement.by);
}
