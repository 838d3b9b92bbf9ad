import type { Target } from '../contracts/settings.js';
import { healthOf, illDependency, isDown, isObservable, isSeenDead } from './condition.js';
import { markVerified } from './generations.js';
import type { Incident } from './incident-state.js';
import { findIncident, openIncident } from './incident.js';
import { isAboutOutage, arePagesSuppressed, page, someoneKnows } from './pages.js';
import type { Pass } from './pass.js';
import { enter } from './timeline.js';
import { reopen } from './watch.js';

const WELL_FOR_MS = 60_000;

/** When its present trouble began, which is now for a target that ran well for a minute. */
export function troubledSince(pass: Pass, name: string): number {
  return pass.target(name).troubledSince ?? pass.now;
}

/** Keeps the time for which we have seen the target down, and pages when it is too long for nobody to know. */
export function trackOutage(pass: Pass, config: Target): void {
  const { name } = config;
  const target = pass.target(name);
  const runtime = pass.runtime(name);
  const health = healthOf(pass, config);
  const settled = (): boolean => pass.reached(name, target.runSince + config.verify.settleMs);

  const failing = health === 'failing' || isSeenDead(pass, name) || isDown(pass, config);
  const down = target.run === 'down' || (failing && isObservable(pass, name));
  if (down) {
    target.downSince ??= pass.now;
    target.troubledSince ??= pass.now;
    runtime.wellSince = null;
  } else if (target.intent || target.lease || target.run === 'finished') {
    target.downSince = null;
    runtime.wellSince = null;
  } else if (isObservable(pass, name) && (health ? health === 'passing' : settled())) {
    target.downSince = null;
    runtime.wellSince ??= pass.now;
    if (target.troubledSince != null && pass.reached(name, runtime.wellSince + WELL_FOR_MS))
      target.troubledSince = null;
    if (target.generation.running !== target.generation.unproven) markVerified(pass, target);
  }

  if (!down || target.downSince === null || !pass.reached(name, target.downSince + config.pageAfterMs)) return;
  if (arePagesSuppressed(pass, name)) return;
  if (!someoneKnows(pass, config)) {
    const incident = incidentOfOutage(pass, config);
    if (!incident.ignored) page(pass, incident, 'down-too-long');
  } else if (illDependency(pass, config)) {
    // The time that it was down for a cause that has paged is not held against it when that cause ends.
    target.downSince = null;
  }
}

/** The incident about the present cause, so that an ignore or a watch of some other trouble does not swallow the page. */
function incidentOfOutage(pass: Pass, config: Target): Incident {
  const { name } = config;
  const cause = pass.runtime(name).assessment?.class ?? 'crash';
  const open = pass
    .incidentsOf(name)
    .filter((incident) => isAboutOutage(incident) && (incident.key === '' || incident.probed));
  const found = open.find((incident) => incident.class === cause) ?? open.find(({ ignored }) => !ignored);
  if (found) return found;

  // A controller may say for ever that it is restarting the target, which opens no incident by itself.
  const known = findIncident(pass, name, 'crash');
  if (known && known.phase.kind !== 'watching') return known;
  const incident = known ?? openIncident(pass, name, 'crash', 'exited');
  if (!known) enter(pass, incident, 'observing', 'exited');
  reopen(pass, config, incident, 'it is down');
  incident.aliveCounts = true;
  pass.agenda.add(name);
  return incident;
}
