// The steps by which a configuration comes into force, at the start and on each reload, in their order.
import type { Settings } from '../contracts/settings.js';
import { digest } from '../text/digest.js';
import { messageOf, UserError } from '../text/errors.js';
import type { Parts } from './parts.js';
import type { PreparedRungs } from './rungs.js';

/** Loads all that the settings call for. It rejects if some part refuses them. */
export async function prepareSettings(parts: Parts, written: Settings): Promise<PreparedRungs> {
  try {
    let settings = written;
    for (const feature of parts.features.values()) settings = (await feature.amend?.(settings)) ?? settings;
    for (const feature of parts.features.values()) await feature.prepare?.(settings);
    await parts.detectors.prepare(settings);
    return await parts.rungs.prepare(settings);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    // It goes to a terminal or an API client, and may quote what a user's module threw.
    const lines = error.message.split('\n').map((line) => parts.redactor.mask(line));
    throw new UserError(lines.join('\n'), error.exitCode);
  }
}

/** By target. One whose declaration cannot be read is left out. */
export async function declaredGenerations(
  { supervisor, log }: Parts,
  settings: Settings,
): Promise<Map<string, string>> {
  const declared = new Map<string, string>();
  for (const target of settings.targets.values()) {
    if (!target.process) {
      declared.set(target.name, digest([target.revision, target.docker?.declaration]));
      continue;
    }
    try {
      declared.set(target.name, await supervisor.declared(target));
    } catch (error) {
      log.error({ target: target.name }, `the declaration of ${target.name} is unreadable: ${messageOf(error)}`);
    }
  }
  return declared;
}

/** What has to be in place before the engine is told of the targets. */
export function applySettings({ loop, supervisor, observer, peers, redactor }: Parts, settings: Settings): void {
  redactor.add(settings.secrets);
  loop.registry.configure(settings, loop.state.targets.values());
  supervisor.configure([...settings.targets.values()]);
  observer.schedule.configure(settings.targets);
  loop.rules = { ...settings.skills.policy, storm: settings.storm, drills: settings.drills };
  peers.paging.connect(settings);
}

/** These speak to the engine at once, so it has to know the targets first. */
export function watchTargets(parts: Parts, settings: Settings): void {
  parts.controllers.configure();
  for (const feature of parts.features.values()) feature.configure?.(settings);
  parts.detectors.configure([...settings.targets.values()]);
  parts.changes.wake();
  parts.events.emit('changed', 'status');
}
