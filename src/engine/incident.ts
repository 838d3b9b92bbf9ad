import type { Target } from '../contracts/settings.js';
import type { DiagnosisClass } from '../contracts/words.js';
import type { Evidence, Incident } from './incident-state.js';
import { FRESH_CLIMB } from './ladder.js';
import { resolvePages } from './pages.js';
import type { Pass } from './pass.js';
import type { Reason } from './reasons.js';
import type { ExitRecord } from './state.js';
import { transition } from './transitions.js';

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
    phase: { kind: 'due', doubt: null, pending: { plan: null, queued: false } },
    climb: FRESH_CLIMB,
    attempts: [],
    plans: 0,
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

export function closeIncident(pass: Pass, incident: Incident, reason: Reason, actor: string | null = null): void {
  if (reason === 'healthy') incident.recoveredWallMs ??= pass.world.wallMs;
  transition(pass, incident, 'closed', { reason, actor });
  resolvePages(pass, incident);
  const target = pass.target(incident.target);
  target.incidents = target.incidents.filter((id) => id !== incident.id);
  pass.incidents.delete(incident.id);
  pass.looks.delete(incident.id);
  pass.effects.push({ kind: 'archive', incident });
}

/** Our own children's output is read at their exit. That of any other target has to be asked for. */
export function gatherLogs(pass: Pass, config: Target, incident: Incident, exit: ExitRecord | null): void {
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
