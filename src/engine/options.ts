import type { RemedyOption } from '../contracts/views.js';
import { attemptsLeft } from './budget.js';
import { isEngaged } from './condition.js';
import type { Incident } from './incident-state.js';
import { ladderFor, routeOf } from './ladder.js';
import type { Pass } from './pass.js';
import { permissionFor } from './permissions.js';
import { isManualSkillRun } from './plans.js';
import { REASONS } from './reasons.js';
import { nameOf, stepFor, whyNot } from './requests.js';

/** The remedies of the incident's route that a person could run, from where the climb has got to. */
export function optionsFor(pass: Pass, incident: Incident): RemedyOption[] {
  const config = pass.world.targets.get(incident.target);
  if (!config || incident.drill || incident.phase.kind === 'watching') return [];
  const again = incident.attempts.slice(-1).map(nameOf);
  const ladder = ladderFor(config, isManualSkillRun(incident) ? again : routeOf(config, incident));
  const from = Math.min(incident.climb.position, ladder.length - 1);
  const byName = new Map([...ladder.slice(from), ...ladder.slice(0, from)].map((step) => [nameOf(step), step]));
  const options = [...byName].map(([skill, any]) => {
    const step = stepFor(config, skill, incident) ?? any;
    const refusal = isEngaged(incident) && incident.phase.kind !== 'verifying' ? 'busy' : whyNot(pass, config, skill);
    return {
      skill,
      actuator: step.actuator,
      left: attemptsLeft(pass, config, incident.exitAt !== null && step.action === 'restart' ? 'exit' : step.action),
      tried: incident.attempts.filter((attempt) => nameOf(attempt) === skill).length,
      permission: permissionFor(pass, step),
      refusal: refusal && REASONS[refusal],
    };
  });
  return options.sort((a, b) => +(a.refusal !== null) - +(b.refusal !== null));
}
