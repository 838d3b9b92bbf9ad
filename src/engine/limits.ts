import type { Target } from '../contracts/settings.js';
import { formatDuration } from '../text/duration.js';
import { isoTime } from '../text/time.js';
import { room } from './budget.js';
import { soonestOnChange } from './changes.js';
import { isDown, slowStartHint } from './condition.js';
import { hold, type Case, type Go, type Hold } from './decision.js';
import { pastLimit } from './last-guards.js';
import { troubledSince } from './outage.js';
import type { Pass } from './pass.js';
import type { Reason } from './reasons.js';

const SHORTEST_TRIAL_WAIT_MS = 15_000;
const LONGEST_TRIAL_WAIT_MS = 5 * 60_000;
const LONGEST_RETRY_INTERVAL_MS = 3_600_000;

/** The limit that stopped the attempts, when every cap has room again, and when the last attempt under it began. */
interface Limit {
  readonly reason: Reason;
  /** It was not reached before, so nobody has been paged for it. */
  readonly isNew: boolean;
  readonly words: string | null;
  readonly roomAt: number;
  readonly lastStartAt: number;
}

/** At a limit a person is paged. What is down then gets trials, and what still serves is left alone for a window. */
export function limits(subject: Case): Hold | Go | undefined {
  const { pass, config, incident, dead, deadChild, remedy } = subject;
  if (remedy.kind !== 'go' || remedy.budget === null) return undefined;
  const streak = incident.climb[dead ? 'exit' : 'report'];
  const cap = room(pass, config, remedy.budget);

  let reason = streak.stall?.reason;
  if (cap.at > pass.now) reason ??= 'cap-reached';
  if (streak.steps >= config.maxSteps) reason ??= 'max-steps';
  if (incident.climb.exhausted && !deadChild) reason ??= 'ladder-exhausted';
  if (!reason) return undefined;

  const limit: Limit = {
    reason,
    isNew: streak.stall === null,
    words: reason === 'cap-reached' ? `at most ${cap.max} in ${formatDuration(cap.windowMs)}` : null,
    roomAt: cap.at,
    lastStartAt: Math.max(incident.attempts.at(-1)?.at ?? -Infinity, cap.lastSpentAt),
  };
  if (!config.caps.retry) return stalled(subject, limit, 'caps.retry is false');
  const revives = incident.class === 'crash' && incident.key === '' && isDown(pass, config);
  return revives ? trial(subject, remedy, limit) : retry(subject, remedy, limit);
}

function trialWaitMs(pass: Pass, config: Target, lastStartAt: number): number {
  if (typeof config.caps.retry === 'number') return config.caps.retry;
  const troubleMs = lastStartAt - troubledSince(pass, config.name);
  return Math.min(Math.max(troubleMs / 4, SHORTEST_TRIAL_WAIT_MS), LONGEST_TRIAL_WAIT_MS);
}

function trial(subject: Case, remedy: Go, limit: Limit): Hold | Go {
  const { pass, config } = subject;
  const { change } = pass.target(config.name);
  const spacedAt = limit.lastStartAt + trialWaitMs(pass, config, limit.lastStartAt);
  const dueAt = Math.min(spacedAt, change ? soonestOnChange(pass, config.name, limit.lastStartAt) : Infinity);
  // A page is made at the end of the pass, so the first trial waits for the next.
  const until = limit.isNew ? Math.max(dueAt, pass.now + 1) : dueAt;
  if (until <= pass.now)
    return pastLimit(subject, { ...remedy, reason: spacedAt <= pass.now ? 'trial' : 'known-change' });
  const next = `next trial in ${formatDuration(until - pass.now)}, at ${wallTime(pass, until)}`;
  return { ...stalled(subject, limit, next), until, trialAt: until };
}

/** The rest between attempts doubles, so that a source which is always wrong does not disturb a target for ever. */
function retry(subject: Case, remedy: Go, limit: Limit): Hold | Go {
  const { pass, config, incident, dead } = subject;
  const streak = incident.climb[dead ? 'exit' : 'report'];
  const retries = streak.steps - (streak.stall?.steps ?? streak.steps);
  const intervalMs = Math.min(LONGEST_RETRY_INTERVAL_MS, config.caps.windowMs * 2 ** retries);
  const due = (incident.attempts.at(-1)?.at ?? 0) + intervalMs;
  // A verification that outlasted the interval has been no rest, and the limit would otherwise never page.
  const failedAt = incident.climb.failedAt ?? -Infinity;
  const rested = retries === 0 && limit.reason === 'cap-reached' ? 0 : due > failedAt ? due : failedAt + intervalMs;
  const until = Math.max(limit.roomAt, rested, backoff(subject)?.until ?? 0);
  if (until <= pass.now) return pastLimit(subject, { ...remedy, reason: 'retry' });
  return { ...stalled(subject, limit, `one more try in ${formatDuration(until - pass.now)}`), until };
}

/** Its detail is what the page says: the limit, how the target is, what comes next, and what would cure it. */
function stalled({ pass, config }: Case, { reason, words }: Limit, next: string): Hold {
  const { downSince, outsideCause } = pass.target(config.name);
  const down = isDown(pass, config) ? `it is down since ${wallTime(pass, downSince ?? pass.now)}` : null;
  const parts = [words, down, next, outsideCause?.advice ?? slowStartHint(pass, config)];
  return hold('escalated', reason, { stalls: true, detail: parts.filter((part) => part !== null).join('; ') });
}

function wallTime({ world }: Pass, at: number): string {
  return isoTime(world.wallMs + at - world.now).replace(/\.\d+/, '');
}

export function backoff({ pass, config, incident }: Case): Hold | undefined {
  const { failures, failedAt } = incident.climb;
  if (failedAt === null) return undefined;
  const waitMs = config.backoffMs[Math.min(failures, config.backoffMs.length) - 1] ?? 0;
  const until = failedAt + waitMs;
  return until > pass.now ? hold('waiting', 'backoff', { until, detail: formatDuration(waitMs) }) : undefined;
}
