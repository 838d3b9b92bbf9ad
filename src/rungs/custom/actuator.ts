import { pathToFileURL } from 'node:url';
import type { Actuator, ActuatorFactory, ActuatorTarget } from '../../contracts/actuator.js';
import type { Log } from '../../contracts/log.js';
import type { Target } from '../../contracts/settings.js';
import { ACTIONS } from '../../contracts/words.js';
import { messageOf, UserError } from '../../text/errors.js';
import type { CustomActuator } from './config.js';

const REQUIRED = ['capabilities', 'observe', 'act', 'undo'] as const;

async function instantiate({ module, options }: CustomActuator, log: Log): Promise<Actuator> {
  const { default: factory } = (await import(pathToFileURL(module).href)) as { default?: unknown };
  if (typeof factory !== 'function') throw new Error('its default export is not a function');
  const actuator = (await (factory as ActuatorFactory)({ options, log })) as Partial<Actuator> | undefined;
  const missing = REQUIRED.filter((method) => typeof actuator?.[method] !== 'function');
  if (missing.length > 0) throw new Error(`what its default export returns lacks ${missing.join(', ')}`);
  return actuator as Actuator;
}

/** Loads a user's actuator. It is shown only a target's name and its own options, never our settings. */
export async function loadCustomActuator(name: string, settings: CustomActuator, log: Log): Promise<Actuator<Target>> {
  const inner = await instantiate(settings, log).catch((cause: unknown) => {
    throw new UserError(`actuators.${name}: cannot load ${settings.module}: ${messageOf(cause).split('\n')[0]}`, 2, {
      cause,
    });
  });
  const seen = (target: Target): ActuatorTarget => ({ name: target.name, options: target.custom.get(name) });
  const commit = inner.commit?.bind(inner);
  const logs = inner.logs?.bind(inner);
  const compare = inner.compare?.bind(inner);
  const watch = inner.watch?.bind(inner);
  return {
    capabilities(target) {
      try {
        const able = inner.capabilities(seen(target));
        return ACTIONS.filter((action) => able.includes(action));
      } catch (cause) {
        throw new UserError(`targets.${target.name}.custom.${name}: ${messageOf(cause)}`, 2, { cause });
      }
    },
    observe: (target, signal) => inner.observe(seen(target), signal),
    act: (request, signal) => inner.act({ ...request, target: seen(request.target), members: [] }, signal),
    undo: (request, signal) => inner.undo({ ...request, target: seen(request.target) }, signal),
    commit: commit && ((target, signal) => commit(seen(target), signal)),
    logs: logs && ((target, signal) => logs(seen(target), signal)),
    compare: compare && ((target, rejected, signal) => compare(seen(target), rejected, signal)),
    watch: watch && ((targets, watcher) => watch(targets.map(seen), watcher)),
    close: inner.close?.bind(inner),
  };
}
