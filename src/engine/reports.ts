import type { Target } from '../contracts/settings.js';
import { OWN_SOURCES, type DiagnosisClass } from '../contracts/words.js';
import { setOutcome } from './attempts.js';
import { engagedIncident } from './condition.js';
import type { Report } from './events.js';
import { isPinned } from './generations.js';
import type { Incident } from './incident-state.js';
import { addEvidence, closeIncident, findIncident, gatherLogs, openIncident } from './incident.js';
import { lookSoon } from './looks.js';
import type { Pass } from './pass.js';
import type { Reason } from './reasons.js';
import { enter } from './timeline.js';
import { transition } from './transitions.js';
import { reopen } from './watch.js';

/** An older diagnosis is observed again before it is acted on. */
const FRESH_MS = 30_000;
const WITNESSES_MAX = 4;
/** Past this many, the routes and alerts of a target share one incident for each class. */
const INCIDENTS_MAX = 200;
const OVERFLOW_KEY = 'others';

function classify(config: Target, report: Report): { cause: DiagnosisClass; origin: Reason } {
  if (report.class === null) return { cause: 'ambiguous', origin: 'unknown-class' };
  if (report.class === 'ambiguous') return { cause: 'ambiguous', origin: 'ambiguous' };
  if ((report.confidence ?? 1) < config.minConfidence) return { cause: 'ambiguous', origin: 'low-confidence' };
  return { cause: report.class, origin: 'diagnosed' };
}

/** Gives the incident that the diagnosis opened or joined, if any. */
export function onDiagnosed(pass: Pass, report: Report): Incident | undefined {
  const config = pass.world.targets.get(report.target);
  if (!config) return undefined;
  pass.agenda.add(config.name);
  const target = pass.target(config.name);
  if (config.pattern) target.heardAt = pass.now;
  // Not every controller tells us unasked when what somebody stopped runs again.
  if (target.intent?.origin === 'observed' && !report.duplicate)
    pass.effects.push({ kind: 'observe', target: config.name });
  return report.status === 'cleared' ? cleared(pass, config, report) : fired(pass, config, report);
}

function keyFor(pass: Pass, { target, key = '' }: Report, cause: DiagnosisClass): string {
  const full = key !== '' && pass.target(target).incidents.length >= INCIDENTS_MAX;
  return full && !findIncident(pass, target, cause, key) ? OVERFLOW_KEY : key;
}

/** Whether the report may be about the target as it was before our last action. */
function predatesAction(pass: Pass, { target, ageMs, lag }: Report, known: Incident | undefined): boolean {
  const actedAt = pass.target(target).lastActionAt ?? -Infinity;
  if (pass.runtime(target).operation?.kind === 'attempt' || pass.now - ageMs < actedAt) return true;
  // Monitoring goes on reporting for minutes what has been mended, so only a late repeat shows that it has not.
  if (lag === undefined || pass.now >= actedAt + lag.ms / 2) return false;
  // It is as slow to begin, so a further alert may be about the very outage whose remedy is being verified.
  const sameOutage = known ? known.reportedAt === null : engagedIncident(pass, target) !== undefined;
  return sameOutage || pass.now - lag.beganAgoMs < actedAt;
}

function fired(pass: Pass, config: Target, report: Report): Incident | undefined {
  const { cause, origin } = classify(config, report);
  const key = keyFor(pass, report, cause);
  const known = findIncident(pass, config.name, cause, key);
  if (report.duplicate) {
    if (known) known.reports += 1;
    return known;
  }

  const observedAt = pass.now - report.ageMs;

  // No action of ours bears on load from outside, so news of it is not outdated by one.
  const overtaken = cause !== 'external-load' && predatesAction(pass, report, known);
  const old = overtaken || report.ageMs > Math.min(FRESH_MS, config.maxAgeMs);

  const incident = known ?? openIncident(pass, config.name, cause, origin, key);
  const { phase } = incident;
  if (!known) incident.title = key === OVERFLOW_KEY ? 'More problems than are told apart' : (report.title ?? null);
  if (!known) incident.route = report.route ?? null;
  incident.lagMs = report.lag?.ms ?? null;
  incident.reports += 1;
  const { source, summary, lines } = report;
  addEvidence(pass, incident, { kind: 'diagnosis', source, group: summary, summary, lines });

  if (phase.kind === 'watching') {
    if (overtaken || observedAt < phase.since) return incident;
    reopen(pass, config, incident, `reported by ${source}`);
  }
  addWitness(incident, report);
  if (!overtaken && observedAt >= (incident.clearedAt ?? -Infinity)) {
    incident.reportedAt = Math.max(observedAt, incident.reportedAt ?? -Infinity);
    incident.clearedAt = null;
  }

  if (!known || phase.kind === 'watching') {
    transition(pass, incident, old ? 'old-news-heard' : 'symptom-seen');
    if (cause === 'crash') gatherLogs(pass, config, incident, null);
    if (!known) enter(pass, incident, 'observing', origin, `${report.class ?? cause} reported by ${source}`);
  } else if (!old && incident.clearedAt === null && wantsNews(incident)) {
    transition(pass, incident, 'symptom-seen');
  } else if (!overtaken && report.ageMs <= config.maxAgeMs && phase.kind === 'parked' && wantsNews(incident)) {
    transition(pass, incident, 'old-news-heard');
  } else if (phase.kind === 'parked' && (phase.reason === 'rolled-back' || report.lag)) {
    lookSoon(pass, config, incident);
  }
  return incident;
}

/** Only the doubt about whether the symptom is still there holds this incident back. */
function wantsNews({ phase }: Incident): boolean {
  if (phase.kind === 'parked') return phase.reason === 'unconfirmed' || phase.reason === 'approval-expired';
  return phase.kind === 'confirming' || (phase.kind === 'due' && phase.doubt === 'old-news');
}

function addWitness(incident: Incident, { source, diagnosisId }: Report): void {
  const others = incident.witnesses.filter((witness) => witness.source !== source);
  if (others.length === incident.witnesses.length && others.length >= WITNESSES_MAX) return;
  incident.witnesses =
    others.length === incident.witnesses.length
      ? [...others, { source, diagnosisId }]
      : incident.witnesses.map((witness) => (witness.source === source ? { source, diagnosisId } : witness));
}

/** A source can clear only what it reported, and only with an observation later than the report and our action. */
function cleared(pass: Pass, config: Target, report: Report): Incident | undefined {
  const reportedIt = (incident?: Incident): boolean => !!incident?.witnesses.some((w) => w.source === report.source);
  // What was reported with low confidence is filed as ambiguous, though it is cleared under its own class.
  const incident = [report.class ?? 'ambiguous', 'ambiguous' as const]
    .map(
      (cause) =>
        findIncident(pass, config.name, cause, report.key) ??
        (report.key ? findIncident(pass, config.name, cause, OVERFLOW_KEY) : undefined),
    )
    .find((found, index) => reportedIt(found) && (index === 0 || found?.origin === 'low-confidence'));
  if (!incident || report.duplicate) return incident;

  const observedAt = pass.now - report.ageMs;
  const { phase } = incident;
  const outdated = observedAt < Math.max(incident.actedAt ?? -Infinity, incident.reportedAt ?? -Infinity);
  // Monitoring says it only once, so its word is kept even if the action has not ended.
  if (outdated || ((phase.kind === 'acting' || phase.kind === 'stepping') && !report.lag) || phase.kind === 'watching')
    return incident;
  // Matching the pin does not mend the declaration that made us roll back.
  const pinned = incident.reason === 'rolled-back' && isPinned(pass.target(config.name));
  if (pinned && report.source === OWN_SOURCES.drift) return incident;
  incident.clearedAt = observedAt;
  if (report.final && !incident.ignored) {
    if (phase.kind === 'verifying') setOutcome(incident, 'healthy', report.summary);
    closeIncident(pass, incident, 'healthy');
    return incident;
  }
  transition(pass, incident, 'symptom-doubted');
  lookSoon(pass, config, incident);
  return incident;
}
