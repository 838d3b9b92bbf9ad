import type { Target } from '../contracts/settings.js';
import { dependenciesOf, illDependency, isOut } from './condition.js';
import { findIncident } from './incident.js';
import type { Pass } from './pass.js';
import type { TargetState } from './state.js';

// A known change is something that may have removed the cause of a crash: a dependency is back, a port is free, a
// script was edited. It brings the next attempt forward.

const CHANGE_WINDOW_MS = 10 * 60_000;
/** From the last start, by how many changes were acted on in the window. Beyond these, what flaps is not heeded. */
const CHANGE_WAITS_MS = [0, 2000, 4000, 15_000, 60_000];

export function noteChange(pass: Pass, name: string, what: string): void {
  const phase = findIncident(pass, name, 'crash')?.phase.kind ?? 'watching';
  if (phase === 'watching') return;
  pass.target(name).change = { what, at: pass.now };
  pass.agenda.add(name);
}

/** A dependency that only missed a probe, or that a new daemon has not probed yet, was never away. */
export function trackDependencies(pass: Pass, config: Target): void {
  const runtime = pass.runtime(config.name);
  if (dependenciesOf(pass, config).some((other) => isOut(pass, other))) {
    runtime.dependencyOut = true;
  } else if (runtime.dependencyOut && !illDependency(pass, config)) {
    runtime.dependencyOut = false;
    noteChange(pass, config.name, 'a dependency is back');
  }
}

function heeded(pass: Pass, { changesHeeded = [] }: TargetState): number[] {
  return changesHeeded.filter((at) => at > pass.now - CHANGE_WINDOW_MS);
}

/** The soonest that a change may bring an attempt, given when the last one began. */
export function soonestOnChange(pass: Pass, name: string, lastStartAt: number): number {
  return lastStartAt + (CHANGE_WAITS_MS[heeded(pass, pass.target(name)).length] ?? CHANGE_WINDOW_MS);
}

export function countChange(pass: Pass, target: TargetState): void {
  target.changesHeeded = [...heeded(pass, target), pass.now];
}
