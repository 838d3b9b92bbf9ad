import { detail } from '../engine/incident-view.js';
import type { Parts } from './assemble.js';
import type { EffectRunner } from './loop.js';

/** Hands each of the engine's effects to the part that carries it out. */
export function effectRunner(parts: () => Parts): EffectRunner {
  return (effect) => {
    const { operations, plans, observer, lookout, features, history, pastDrills, loop, news } = parts();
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
        return () => void lookout.observe(effect.target);
      case 'gather':
        return () => void lookout.gather(effect);
      case 'claim':
        return () => {
          const { target, id } = effect.claim;
          void features.fleet
            .claim(effect.claim)
            .then((answer) => loop.dispatch({ kind: 'claimed', target, id, answer }));
        };
      case 'release':
        return () => features.fleet.release(effect.target, effect.group);
      case 'announce':
      case 'acknowledge': {
        const rest = features.notify[effect.kind](effect.incident);
        return (stored) => {
          rest(stored);
          news.emit('incident', effect.incident);
        };
      }
      case 'page':
        return features.notify.page(effect.incident, effect.number, effect.reasons);
      case 'resolve':
        return features.notify.resolve(effect.incident, effect.number, effect.pages);
      case 'archive': {
        const closed = detail(effect.incident);
        if (effect.incident.drill?.keep === false) pastDrills.keep(closed);
        else history.append(closed);
        return () => news.emit('closed', closed);
      }
    }
  };
}
