import type { Target } from '../contracts/settings.js';
import { OWN_SOURCES } from '../contracts/words.js';
import { room } from './budget.js';
import { soonestOnChange } from './changes.js';
import { hold, type Case, type Go, type Hold } from './decision.js';
import type { Incident } from './incident-state.js';
import { pastLimit } from './last-guards.js';
import type { Pass } from './pass.js';
import { disrupts } from './permissions.js';
import type { OutsideCause } from './state.js';

// A target that answers with errors may be passing on somebody else's trouble. Killing it then costs its clients
// whatever it still serves, and it may not start again while the trouble lasts.

const RECONNECT_PROBES = 3;
const RECONNECT_WITHOUT_PROBE_MS = 15_000;

export function onCauseFound(pass: Pass, name: string, cause: OutsideCause | null): void {
  if (!pass.world.targets.has(name)) return;
  const target = pass.target(name);
  if (cause || target.outsideCause) target.outsideCause = cause && { ...cause, at: pass.now };
  pass.agenda.add(name);
}

/** Its probe gets an error, or its requests do while the probe does not fail. */
export function answersWithErrors(pass: Pass, incident: Incident): boolean {
  if (incident.class !== 'crash' || incident.drill || pass.target(incident.target).run === 'down') return false;
  const { probeFailure } = pass.runtime(incident.target);
  if (probeFailure !== null) return probeFailure === 'error';
  return incident.witnesses.length > 0 && incident.witnesses.every(({ source }) => source === OWN_SOURCES.routes);
}

/** How long a target gets to recover by itself once what it needs is back. */
function reconnectMs({ probe }: Target): number {
  return probe ? Math.max(probe.failures, RECONNECT_PROBES) * probe.everyMs : RECONNECT_WITHOUT_PROBE_MS;
}

/** Several incidents may be about the same errors. The first whose restart was in vain tries again for them all. */
function leadingIncident(pass: Pass, incident: Incident): Incident {
  const leads = (other: Incident): boolean =>
    !!other.climb.inVain &&
    'pending' in other.phase &&
    other.route === incident.route &&
    answersWithErrors(pass, other);
  return pass.incidentsOf(incident.target).find(leads) ?? incident;
}

export function noKillingInVain(subject: Case): Hold | Go | undefined {
  const { pass, config, incident, remedy } = subject;
  if (remedy.kind !== 'go' || !disrupts(pass, remedy.step) || !answersWithErrors(pass, incident)) return undefined;
  const { change, outsideCause, runSince } = pass.target(config.name);
  const { windowMs, retry } = config.caps;
  const graceEnd = change ? change.at + reconnectMs(config) : -Infinity;

  // What is read just after a change may have been written before it.
  const isCurrent = outsideCause && outsideCause.at >= Math.max(runSince, graceEnd - reconnectMs(config) / 2);
  if (isCurrent && outsideCause.at + windowMs > pass.now)
    return hold('escalated', 'cause-outside', { until: outsideCause.at + windowMs, detail: outsideCause.advice });

  const lead = leadingIncident(pass, incident);
  if (lead !== incident) {
    const detail = `incident ${lead.id}`;
    return lead.state === 'escalated'
      ? hold('escalated', 'same-symptom', { detail })
      : hold('waiting', 'busy', { detail });
  }

  const { inVain } = incident.climb;
  if (!inVain || remedy.position > inVain.position) {
    if (graceEnd <= pass.now) return undefined;
    // It stays as it is shown, so that its page is neither resolved nor sent again.
    const { state, reason } = incident;
    return state === 'escalated'
      ? hold(state, reason, { until: graceEnd })
      : hold('waiting', 'reconnecting', { until: graceEnd, detail: change?.what });
  }

  if (!retry) return hold('escalated', 'same-symptom', { detail: 'caps.retry is false' });
  const windowEnd = inVain.at + windowMs;
  const onChange = change ? Math.max(graceEnd, soonestOnChange(pass, config.name, inVain.at)) : Infinity;
  const until = Math.max(Math.min(windowEnd, onChange), room(pass, config, remedy.budget ?? 'restart').at);
  if (until > pass.now)
    return hold('escalated', 'same-symptom', { until, detail: pass.runtime(config.name).probeDetail });
  return pastLimit(subject, { ...remedy, reason: windowEnd <= pass.now ? 'retry' : 'known-change' });
}
