import type { Target } from '../contracts/settings.js';
import { siblingsOf } from './condition.js';
import type { Budget } from './incident-state.js';
import type { Pass } from './pass.js';
import type { TargetState } from './state.js';

interface Cap {
  readonly max: number;
  readonly windowMs: number;
  /** Whose attempts count toward it. A new one is written down with the first. */
  readonly holders: readonly [TargetState, ...TargetState[]];
}

/** A target's own cap, which those in the same container share, and the one over all instances of its pattern. */
function capsOver(pass: Pass, config: Target): Cap[] {
  const siblings = siblingsOf(pass, config.name).map((name) => pass.target(name));
  const own: Cap = { ...config.caps, holders: [pass.target(config.name), ...siblings] };
  return config.pattern ? [own, { ...config.pattern.caps, holders: [pass.target(config.pattern.name)] }] : [own];
}

function recent(holder: TargetState, budget: Budget, cap: Cap, now: number): number[] {
  const times = Object.hasOwn(holder.budgets, budget) ? holder.budgets[budget] : undefined;
  return (times ?? []).filter((at) => at > now - cap.windowMs);
}

function spent(cap: Cap, budget: Budget, now: number): number[] {
  return cap.holders.flatMap((holder) => recent(holder, budget, cap, now)).sort((a, b) => a - b);
}

interface Room {
  readonly at: number;
  readonly max: number;
  readonly windowMs: number;
  readonly lastSpentAt: number;
}

/** The first moment, from now on, at which every cap allows another attempt, and the cap that is last to. */
export function room(pass: Pass, config: Target, budget: Budget): Room {
  const rooms = capsOver(pass, config).map((cap): Room => {
    const times = spent(cap, budget, pass.now);
    const lostAt = cap.holders[0].spentAt ?? -Infinity;
    const blocker = Math.max(times.at(-cap.max) ?? -Infinity, lostAt);
    return {
      at: Math.max(pass.now, blocker + cap.windowMs),
      max: cap.max,
      windowMs: cap.windowMs,
      lastSpentAt: Math.max(times.at(-1) ?? -Infinity, lostAt),
    };
  });
  return rooms.reduce((latest, each) => (each.at > latest.at ? each : latest));
}

export function attemptsLeft(pass: Pass, config: Target, budget: Budget): number {
  if (room(pass, config, budget).at > pass.now) return 0;
  return Math.min(...capsOver(pass, config).map((cap) => cap.max - spent(cap, budget, pass.now).length));
}

export function spend(pass: Pass, config: Target, budget: Budget): void {
  for (const cap of capsOver(pass, config)) {
    const [holder] = cap.holders;
    holder.budgets = { ...holder.budgets, [budget]: [...recent(holder, budget, cap, pass.now), pass.now] };
    holder.heardAt = pass.now;
  }
}
