import { OWN_SOURCES } from '../contracts/words.js';
import type { Incident } from './incident-state.js';
import { addEvidence, closeIncident, findIncident, openIncident } from './incident.js';
import { page } from './pages.js';
import type { Pass } from './pass.js';
import type { Reason } from './reasons.js';
import { trackStorm } from './storm.js';
import { escalate } from './transitions.js';

/** The daemon's own troubles are incidents too, on a target that bears its name. */
export const SELF = OWN_SOURCES.daemon;

export function raiseOwnTrouble(
  pass: Pass,
  reason: Reason,
  detail: string,
  key: string = reason,
  title: string | null = null,
): Incident {
  const incident = findIncident(pass, SELF, 'ambiguous', key) ?? openIncident(pass, SELF, 'ambiguous', reason, key);
  incident.title = title;
  escalate(pass, incident, reason, detail);
  page(pass, incident, reason);
  return incident;
}

export function onChecked(pass: Pass, check: string, title: string, failure: string | null): void {
  const key = `check:${check}`;
  const known = findIncident(pass, SELF, 'ambiguous', key);
  if (failure !== null) {
    const incident = raiseOwnTrouble(pass, 'check-failing', failure, key, title);
    addEvidence(pass, incident, {
      kind: 'diagnosis',
      source: OWN_SOURCES.checks,
      group: '',
      summary: failure,
      lines: [],
    });
  } else if (known) {
    closeIncident(pass, known, 'healthy');
  }
}

const silenceKey = (daemon: string): string => `silent:${daemon}`;

/** The open incident about another daemon's silence. */
export function findSilence(pass: Pass, daemon: string): Incident | undefined {
  return findIncident(pass, SELF, 'ambiguous', silenceKey(daemon));
}

export function onPeerChecked(pass: Pass, daemon: string, silence: string | null): void {
  const known = findSilence(pass, daemon);
  if (silence !== null)
    raiseOwnTrouble(pass, 'daemon-silent', silence, silenceKey(daemon), `Daemon ${daemon} is silent`);
  else if (known) closeIncident(pass, known, 'healthy');
}

export function advanceSelf(pass: Pass): void {
  const { stateFailure, targets } = pass.world;
  if (stateFailure !== null) raiseOwnTrouble(pass, 'state-unwritable', stateFailure);
  trackStorm(pass);
  const budgetsReturnAt = (): number =>
    Math.max(
      ...[...targets.values()].map(({ name, caps }) => (pass.target(name).spentAt ?? -Infinity) + caps.windowMs),
    );
  for (const incident of pass.incidentsOf(SELF)) {
    const writable = incident.key === 'state-unwritable' && stateFailure === null;
    const refilled = incident.key === 'state-damaged' && pass.reached(SELF, budgetsReturnAt());
    if (writable || refilled) closeIncident(pass, incident, 'state-recovered');
  }
}
