import { REBALANCE_SKILL, SKILL_RUNNER } from '../contracts/skill.js';
import { room } from './budget.js';
import { engagedIncident } from './condition.js';
import { hold, type Case, type Go, type Hold } from './decision.js';
import type { Budget, Incident } from './incident-state.js';
import { describeStep, gateBefore, ladderFor, PROCESS_RUNG, routeOf, type Step } from './ladder.js';
import { canShed } from './leases.js';
import { permissionFor, startsAtOnce } from './permissions.js';

export function respawn(incident: Incident, budget: Budget | null): Go {
  const step: Step = { action: 'restart', actuator: PROCESS_RUNG };
  return { kind: 'go', step, position: incident.climb.position, budget, reason: 'routed' };
}

/** The lowest step not yet given up on whose budget has room, else the one that will have room first. */
export function chooseRemedy({ pass, config, incident, dead, deadChild }: Omit<Case, 'remedy'>): Go | Hold {
  const route = routeOf(config, incident);
  const ladder = ladderFor(config, route);
  // A reload may have shortened the ladder under a climb.
  const from = route.includes('page') ? incident.climb.position : Math.min(incident.climb.position, ladder.length - 1);
  // A respawn is all that may overtake a skill which is at work on some other trouble.
  const onlyRespawn =
    deadChild && (config.mode !== 'act' || pass.world.stateFailure !== null || !!engagedIncident(pass, config.name));
  const ahead = (onlyRespawn ? [] : ladder).flatMap((step, position): Go[] => {
    // No other controller can bring back a child of ours, and a skill that has to wait must not keep it down.
    const revives = step.actuator === PROCESS_RUNG || (step.actuator === SKILL_RUNNER && startsAtOnce(pass, step));
    const useless = step.action === 'shed' ? !canShed(pass, config, step) : deadChild && !revives;
    if (position < from || useless) return [];
    if (!dead || step.action !== 'restart')
      return [{ kind: 'go', step, position, budget: step.action, reason: 'routed' }];
    // What is dead needs no scan to say so.
    return [
      {
        kind: 'go',
        step: { action: step.action, actuator: step.actuator },
        position,
        budget: 'exit',
        reason: 'routed',
      },
    ];
  });
  const allowed = (step: Step): boolean => {
    const permission = permissionFor(pass, step);
    return permission === 'automatic' || (permission === 'ask' && !deadChild);
  };
  const open = ahead.filter(({ step }) => gateBefore(config, step) === null && allowed(step));
  if (deadChild) open.push(respawn(incident, 'exit'));

  const roomAt = ({ budget }: Go): number => room(pass, config, budget ?? 'exit').at;
  const best = open.sort((a, b) => roomAt(a) - roomAt(b))[0];
  if (best) return best;
  const gated = ahead[0]?.step;
  if (gated && !allowed(gated)) {
    const reason = permissionFor(pass, gated) === 'never' ? 'forbidden' : 'manual-only';
    return hold('escalated', reason, { detail: describeStep(gated) });
  }
  if (gated) {
    const detail = `to ${gated.action} through ${gated.actuator}, ${gateBefore(config, gated)}`;
    return hold('escalated', 'gate-closed', { detail });
  }
  if (route[0] === 'page' && incident.class === 'external-load') return hold('escalated', 'external-load');
  if (route[0] === 'page' || (ladder.length > 0 && from >= ladder.length)) return hold('escalated', 'routed-to-page');
  return hold('escalated', route.includes('shed') || route.includes(REBALANCE_SKILL) ? 'nothing-to-shed' : 'no-rung');
}
