import type { ClaimAnswer } from '../engine/events.js';
import { detail } from '../engine/incident-view.js';
import type { EffectRunner } from './loop.js';
import type { Parts } from './parts.js';

const NO_FLEET: ClaimAnswer = { refusal: 'fleet-unreachable', detail: 'this build has no fleet' };

/** Hands each of the engine's effects to the part that carries it out. */
export function effectRunner(parts: () => Parts): EffectRunner {
  return (effect) => {
    const { operations, plans, observer, controllers, peers, history, pastDrills, loop, events } = parts();
    switch (effect.kind) {
      case 'operate':
        return operations.begin(effect);
      case 'run-step':
        return plans.begin(effect);
      case 'cancel':
        operations.cancel(effect.operation);
        plans.cancel(effect.operation);
        return undefined;
      case 'look':
        return () => void observer.look(effect.look, effect.incident);
      case 'observe':
        return () => void controllers.observe(effect.target);
      case 'gather':
        return () => void controllers.gather(effect);
      case 'claim':
        return () => {
          const { target, id } = effect.claim;
          const answering = peers.fleet?.claim(effect.claim) ?? Promise.resolve(NO_FLEET);
          void answering.then((answer) => loop.dispatch({ kind: 'claimed', target, id, answer }));
        };
      case 'release':
        return () => peers.fleet?.release(effect.target, effect.group);
      case 'announce':
      case 'acknowledge': {
        const rest = peers.paging[effect.kind](effect.incident);
        return (stored) => {
          rest(stored);
          events.emit('incident', effect.incident);
        };
      }
      case 'page':
        return peers.paging.page(effect.incident, effect.number, effect.reasons);
      case 'resolve':
        return peers.paging.resolve(effect.incident, effect.number, effect.pages);
      case 'archive': {
        const closed = detail(effect.incident);
        if (effect.incident.drill?.keep === false) pastDrills.keep(closed);
        else history.append(closed);
        return () => events.emit('closed', closed);
      }
    }
  };
}
