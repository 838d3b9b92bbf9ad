import type { Target } from '../contracts/settings.js';
import type { Pin } from '../contracts/supervisor.js';
import { setRun } from './condition.js';
import { hold, type Case, type Hold } from './decision.js';
import { updateGeneration } from './generations.js';
import type { Pass } from './pass.js';
import { disrupts } from './permissions.js';
import type { TargetState } from './state.js';
import { recover } from './watch.js';

// A target that runs once, such as a migration, is no service. Its dependants do not need it alive: they need it to
// have succeeded before their new generation runs.

const isDone = ({ generation }: TargetState): boolean => generation.completed === generation.declared;

/** Its dependencies that run once, and have not succeeded as they are declared now. */
export function awaitedOnce(pass: Pass, config: Target): TargetState[] {
  const once = config.dependsOn.filter((name) => pass.world.targets.get(name)?.process?.once);
  return once.map((name) => pass.target(name)).filter((target) => !isDone(target));
}

/** One of those that will not succeed until a person acts. */
export function failedOnce(pass: Pass, config: Target): TargetState | undefined {
  return awaitedOnce(pass, config).find(({ run, intent, request }) => (run === 'down' && !request) || intent !== null);
}

/** The generation to run in place of the declared one: a rollback's, or the old one while a migration is awaited. */
export function pinOf(pass: Pass, name: string): Pin | null {
  const config = pass.world.targets.get(name);
  const { pin, running, declared, outdated } = pass.target(name).generation;
  if (pin || !config || !outdated || running === null || declared === null) return pin;
  return awaitedOnce(pass, config).length > 0 ? { generation: running, rejected: declared } : null;
}

/** Nothing starts ahead of a migration. Once that has failed, only what has run before does, as it was. */
export function mayStartAfterOnce(pass: Pass, config: Target): boolean {
  const hasRun = pass.target(config.name).generation.running !== null;
  return awaitedOnce(pass, config).every(({ run, intent }) => hasRun && (run === 'down' || intent !== null));
}

/** Puts a redeploy aside while a migration is awaited, so that other requests are still served, and takes it up after. */
export function deferRedeploy(pass: Pass, config: Target, target: TargetState): void {
  const { request, deferred, generation } = target;
  if (awaitedOnce(pass, config).length > 0) {
    if (request?.action === 'redeploy' && generation.outdated)
      Object.assign(target, { request: null, deferred: request });
  } else if (deferred && !request) {
    const isLive = target.run === 'up' || target.run === 'down';
    Object.assign(target, { deferred: null, request: generation.outdated && isLive ? deferred : null });
  }
}

/** It runs when its generation has not succeeded yet, and a run that is under way is left to end first. */
export function scheduleOnce(pass: Pass, target: TargetState): void {
  const { run, generation, request } = target;
  const isDue = run === 'finished' ? !isDone(target) : run === 'down' && generation.outdated;
  if (isDue && !isDone(target)) setRun(pass, target, 'idle');
  else if (isDue) {
    setRun(pass, target, 'finished');
    updateGeneration(target, { running: generation.declared, outdated: false });
    for (const incident of pass.incidentsOf(target.name).filter(({ phase }) => phase.kind !== 'watching'))
      recover(pass, incident, 'it is declared again as it was when it succeeded');
  } else if (run === 'idle' && isDone(target) && !request) setRun(pass, target, 'finished');
}

export function completeOnce(target: TargetState): void {
  const { outdated, running, declared } = target.generation;
  updateGeneration(target, { completed: outdated ? running : declared });
}

/** What is declared to run once, or never to be restarted, is started again only by a person or a new generation. */
export function neverRestarted({ pass, config, incident, deadChild, remedy }: Case): Hold | undefined {
  const { once, restart } = config.process ?? {};
  const restarts = deadChild || (remedy.kind === 'go' && disrupts(pass, remedy.step));
  if ((!once && restart !== 'never') || !restarts) return undefined;
  const { run, lastExit } = pass.target(config.name);
  const isStartedAgain = !deadChild && incident.aliveCounts && incident.witnesses.length === 0 && !incident.probed;
  const isMidRun = once && run !== 'down' && (run !== 'up' || incident.class === 'config-drift');
  if (isStartedAgain || isMidRun) return hold('waiting', 'busy');
  return hold('escalated', once && deadChild ? 'once-failed' : 'never-restarted', {
    detail: deadChild ? lastExit?.detail : undefined,
  });
}
