import type { Target } from '../contracts/settings.js';
import { OWN_SOURCES } from '../contracts/words.js';
import { AUTOMATIC, recordAttempt, setOutcome } from './attempts.js';
import { isEngaged } from './condition.js';
import type { Go } from './decision.js';
import type { TargetCommand } from './events.js';
import type { Incident } from './incident-state.js';
import { addEvidence, closeIncident, findIncident, openIncident } from './incident.js';
import { describeStep, gateBefore, ladderFor, routeOf } from './ladder.js';
import type { Pass } from './pass.js';
import type { Reason } from './reasons.js';
import { enter } from './timeline.js';
import { escalate, transition } from './transitions.js';

/** A drill passes the real guards. Its key keeps real diagnoses from joining it, and it spends no budget. */
const DRILL_KEY = 'drill';
/** How long a drill waits for a person to acknowledge its page or approve its remedy. */
const PATIENCE_MS = 10 * 60_000;

export function beginDrill(
  pass: Pass,
  config: Target,
  command: Extract<TargetCommand, { verb: 'drill' }>,
  actor: string,
): Reason | null {
  const { class: cause, acts, pages, keep, fails } = command;
  if (!pass.world.rules.drills) return 'drills-off';
  if (findIncident(pass, config.name, cause, DRILL_KEY)) return 'busy';
  const incident = openIncident(pass, config.name, cause, cause === 'ambiguous' ? cause : 'drill', DRILL_KEY);
  const drill = { acts: acts && !fails, pages, keep, fails };
  Object.assign(incident, { drill, title: `DRILL: simulated ${cause} of ${config.name}`, aliveCounts: true });
  addEvidence(pass, incident, {
    kind: 'diagnosis',
    source: OWN_SOURCES.drill,
    group: '',
    summary: `simulated by ${actor}`,
    lines: [],
  });
  enter(pass, incident, 'observing', 'drill', null, actor);
  pass.served = incident.id;
  return null;
}

/** Goes through an attempt on paper: the one remedy that works, or every one that is left, failing. */
export function simulate(pass: Pass, config: Target, incident: Incident, go: Go): void {
  const fails = incident.drill?.fails;
  const ladder = ladderFor(config, routeOf(config, incident)).slice(go.position);
  for (const step of fails ? ladder.filter((each) => gateBefore(config, each) === null) : [go.step]) {
    recordAttempt(pass, incident, { ...step, actor: AUTOMATIC, budget: null });
    enter(pass, incident, 'acting', go.reason, `simulated: ${describeStep(step)}`, AUTOMATIC);
    enter(pass, incident, 'verifying', 'acted', 'simulated');
    setOutcome(incident, fails ? 'failed' : 'healthy', 'simulated');
    if (fails) enter(pass, incident, 'observing', 'attempt-failed', 'simulated');
  }
  if (fails) escalate(pass, incident, 'ladder-exhausted');
  else transition(pass, incident, 'drill-simulated', { reason: 'drill-ended' });
}

/** A drill is over once it has shown what would happen, and any person it calls for has had time to answer. */
export function endDrill(pass: Pass, incident: Incident): void {
  if (isEngaged(incident)) return;
  const { state, reason, drill, acknowledged } = incident;
  const callsPerson = state === 'awaiting-approval' || (state === 'escalated' && drill?.pages && !acknowledged);
  const waitsTurn = drill?.acts && reason === 'awaiting-slot';
  // A page is made at the end of the pass, so what escalates has to outlive that.
  const lingerMs = callsPerson || waitsTurn ? PATIENCE_MS : state === 'escalated' ? 1 : 0;
  if (pass.reached(incident.target, incident.changedAt + lingerMs)) closeIncident(pass, incident, 'drill-ended');
}
