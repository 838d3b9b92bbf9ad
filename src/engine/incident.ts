import type { Target } from '../contracts/settings.js';
import type { DiagnosisClass, IncidentState } from '../contracts/words.js';
import { FRESH_CLIMB } from './ladder.js';
import { resolvePages } from './pages.js';
import type { Pass } from './pass.js';
import type { Reason } from './reasons.js';
import type { Evidence, ExitRecord, Incident, Phase } from './state.js';

const TIMELINE_HEAD = 10;
const TIMELINE_MAX = 60;
const EVIDENCE_MAX_PER_KIND = 5;

export function findIncident(pass: Pass, target: string, cause: DiagnosisClass, key = ''): Incident | undefined {
  return pass.incidentsOf(target).find((incident) => incident.class === cause && incident.key === key);
}

/** The caller gives it its first `enter`, once it has added what it knows. */
export function openIncident(pass: Pass, name: string, cause: DiagnosisClass, origin: Reason, key = ''): Incident {
  const id = String(++pass.ledger().lastIncident);
  const target = pass.target(name);
  target.incidents = [...target.incidents, id];
  return pass.incidents.set(id, {
    id,
    target: name,
    class: cause,
    key,
    title: null,
    origin,
    state: 'observing',
    reason: origin,
    phase: { kind: 'due', doubt: null },
    climb: FRESH_CLIMB,
    attempts: [],
    plan: null,
    approver: null,
    plans: 0,
    queued: false,
    route: null,
    drill: null,
    acknowledged: null,
    excused: false,
    witnesses: [],
    aliveCounts: false,
    probed: false,
    lagMs: null,
    ignored: false,
    reports: 0,
    reportedAt: null,
    deniedAt: null,
    clearedAt: null,
    exitAt: null,
    actedAt: null,
    reopenings: 0,
    longestWellMs: 0,
    paged: [],
    openPages: [],
    messages: 0,
    evidence: [],
    timeline: [],
    changes: 0,
    changedAt: pass.now,
    openedWallMs: pass.world.wallMs,
    recoveredWallMs: null,
  });
}

/** Records and announces a state with its reason. Saying the same again changes nothing. */
export function enter(
  pass: Pass,
  incident: Incident,
  state: IncidentState,
  reason: Reason,
  detail: string | null = null,
  actor: string | null = null,
): void {
  if (incident.changes > 0 && incident.state === state && incident.reason === reason) return;
  Object.assign(incident, { state, reason, changes: incident.changes + 1, changedAt: pass.now });
  note(pass, incident, reason, detail, actor);
  pass.effects.push({ kind: 'announce', incident: { ...incident } });
}

/** Adds to the timeline what leaves the state as it is. */
export function note(
  pass: Pass,
  incident: Incident,
  reason: Reason,
  detail: string | null,
  actor: string | null,
): void {
  const timeline = [...incident.timeline, { wallMs: pass.world.wallMs, state: incident.state, reason, detail, actor }];
  if (timeline.length > TIMELINE_MAX) timeline.splice(TIMELINE_HEAD, 1);
  incident.timeline = timeline;
}

/** A look that was begun for one phase says nothing about the next, so it is dropped. */
export function setPhase(pass: Pass, incident: Incident, phase: Phase): void {
  if (phase.kind !== 'due' || incident.phase.kind !== 'due') pass.looks.delete(incident.id);
  const keepsPlace = incident.phase.kind !== 'stepping' && (phase.kind === 'due' || phase.kind === 'confirming');
  if (!keepsPlace) leaveLine(pass, incident);
  incident.phase = phase;
}

/** Gives up a plan that runs, or a place in the line for one, and lets those behind it move up. */
export function leaveLine(pass: Pass, incident: Incident): void {
  const { phase, queued } = incident;
  if (phase.kind === 'stepping') pass.effects.push({ kind: 'cancel', operation: phase.run });
  else if (!queued) return;
  incident.queued = false;
  for (const other of pass.incidents.values()) if (other.queued) pass.agenda.add(other.target);
}

export function park(pass: Pass, incident: Incident, reason: Reason, detail: string | null = null): void {
  setPhase(pass, incident, { kind: 'parked', reason });
  enter(pass, incident, 'escalated', reason, detail);
}

export function closeIncident(pass: Pass, incident: Incident, reason: Reason, actor: string | null = null): void {
  incident.plan = null;
  leaveLine(pass, incident);
  if (reason === 'healthy') incident.recoveredWallMs ??= pass.world.wallMs;
  enter(pass, incident, 'resolved', reason, null, actor);
  resolvePages(pass, incident);
  const target = pass.target(incident.target);
  target.incidents = target.incidents.filter((id) => id !== incident.id);
  pass.incidents.delete(incident.id);
  pass.looks.delete(incident.id);
  pass.effects.push({ kind: 'archive', incident });
}

/** Our own children's output is read at their exit. That of any other target has to be asked for. */
export function gather(pass: Pass, config: Target, incident: Incident, exit: ExitRecord | null): void {
  if (!config.process) pass.effects.push({ kind: 'gather', target: config.name, incident: incident.id, exit });
}

/** Keeps the newest sample of each group, and of the groups of one kind the first and the latest few. */
export function addEvidence(pass: Pass, incident: Incident, entry: Omit<Evidence, 'count' | 'wallMs'>): void {
  const kin = incident.evidence.filter((other) => other.kind === entry.kind);
  const same = kin.find((other) => other.source === entry.source && other.group === entry.group);
  const sample = { ...entry, count: (same?.count ?? 0) + 1, wallMs: pass.world.wallMs };
  const evicted = kin.length >= EVIDENCE_MAX_PER_KIND ? kin[1] : undefined;
  incident.evidence = same
    ? incident.evidence.map((other) => (other === same ? sample : other))
    : [...incident.evidence.filter((other) => other !== evicted), sample];
}
