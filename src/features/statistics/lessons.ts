import type { Target } from '../../contracts/settings.js';
import { DISK_SKILL, RESTARTS_SERVICE, type Policy } from '../../contracts/skill.js';
import { CLASSES, isAction, type DiagnosisClass } from '../../contracts/words.js';
import type { Trial } from '../../daemon/peers.js';
import { KEPT_MS } from './series.js';
import type { Lesson } from './views.js';

const TRIES_TO_DOUBT = 3;
const FIXES_TO_PREFER = 2;
const TRIES_TO_GIVE_UP = 5;
const APPROVALS_TO_TRUST = 5;
const INCIDENTS_CITED = 5;

interface Subject {
  readonly target: Target;
  readonly policy: Policy;
  readonly cause: DiagnosisClass;
  /** Those of this class, oldest first. */
  readonly trials: readonly Trial[];
}

type Draft = Pick<Lesson, 'kind' | 'class' | 'summary' | 'suggestion'> & {
  readonly key: readonly string[];
  readonly value: Lesson['change']['value'];
  readonly trials: readonly Trial[];
};

/** Each is measured against the configuration in force, so a lesson goes away once it has been taken. */
export function lessonsFor(target: Target, policy: Policy, all: readonly Trial[], nowMs: number): Lesson[] {
  const recent = all.filter(({ atMs }) => atMs > nowMs - KEPT_MS);
  const routed = CLASSES.filter((cause) => cause !== 'ambiguous').map((cause) => {
    const subject = { target, policy, cause, trials: recent.filter((trial) => trial.class === cause) };
    return betterRemedy(subject) ?? uselessRemedy(subject);
  });
  return [...routed, alwaysApproved(target, policy, recent)].flatMap((draft) =>
    draft ? [finish(target.name, draft)] : [],
  );
}

const triesOf = ({ trials }: Subject, action: string): Trial[] => trials.filter((trial) => trial.action === action);
const fixesOf = (subject: Subject, action: string): number =>
  triesOf(subject, action).filter(({ result }) => result === 'fixed').length;

function neverFixed(action: string, tries: readonly Trial[]): string {
  const relapses = tries.filter(({ result }) => result === 'relapsed').length;
  const aside = relapses > 0 ? ` (after ${relapses} of them the symptom went, and came back)` : '';
  return `${action} has not fixed this once in ${tries.length} tries${aside}`;
}

/** A person may run what no route may name, or what would never run from one. */
function mayBeRouted({ target, policy, cause }: Subject, action: string): boolean {
  const skill = policy.skills.get(action);
  if (!skill || action === DISK_SKILL || skill.permission === 'manual' || skill.permission === 'never') return false;
  if (skill.tags.includes(RESTARTS_SERVICE) && (cause === 'contention' || cause === 'external-load')) return false;
  return !isAction(action) || target.rungs.some(({ actions }) => actions.includes(action));
}

function betterRemedy(subject: Subject): Draft | undefined {
  const { target, cause, trials } = subject;
  const [first, ...rest] = target.routes[cause];
  if (first === undefined) return undefined;
  const tries = triesOf(subject, first);
  if (tries.length < TRIES_TO_DOUBT || fixesOf(subject, first) > 0) return undefined;
  const [best] = [...new Set(trials.map(({ action }) => action))]
    .filter((action) => mayBeRouted(subject, action) && fixesOf(subject, action) >= FIXES_TO_PREFER)
    .sort((a, b) => fixesOf(subject, b) - fixesOf(subject, a));
  if (best === undefined) return undefined;
  return {
    kind: 'better-remedy',
    class: cause,
    summary: `${neverFixed(first, tries)}; ${best} did ${fixesOf(subject, best)} times`,
    suggestion: `Begin the route for ${cause} with ${best}, in place of ${first}.`,
    key: ['routes', cause],
    value: [best, ...rest.filter((step) => step !== best)],
    trials: trials.filter(({ action }) => action === first || action === best),
  };
}

function uselessRemedy(subject: Subject): Draft | undefined {
  const { target, cause } = subject;
  const route = target.routes[cause];
  for (const action of route) {
    const tries = triesOf(subject, action).filter(
      ({ afterExit }) => !(afterExit && target.process && action === 'restart'),
    );
    if (tries.length < TRIES_TO_GIVE_UP || fixesOf(subject, action) > 0) continue;
    const rest = route.filter((step) => step !== action);
    const next = rest[0] ?? 'page';
    return {
      kind: 'useless-remedy',
      class: cause,
      summary: neverFixed(action, tries),
      suggestion: `Take ${action} out of the route for ${cause}${next === 'page' ? ', so that a person is paged at once' : ''}.`,
      key: ['routes', cause],
      value: rest.length > 0 ? rest : ['page'],
      trials: tries,
    };
  }
  return undefined;
}

function alwaysApproved(target: Target, policy: Policy, trials: readonly Trial[]): Draft | undefined {
  const decided = trials.filter(({ approved, result }) => approved || result === 'rejected');
  const streak = decided.slice(decided.findLastIndex(({ result }) => result !== 'fixed') + 1);
  // Where the policy asks, another mode would change nothing.
  const unasked = streak.filter(({ action }) => policy.skills.get(action)?.permission === 'automatic');
  const last = unasked.at(-1);
  if (target.mode !== 'ask' || !last || unasked.length < APPROVALS_TO_TRUST) return undefined;
  return {
    kind: 'always-approved',
    class: last.class,
    summary: `the last ${unasked.length} remedies were all approved, and each fixed the problem`,
    suggestion: `Let remedyd act on ${target.name} without asking.`,
    key: ['mode'],
    value: 'act',
    trials: unasked,
  };
}

function finish(target: string, { key, value, trials, ...words }: Draft): Lesson {
  const path = ['targets', target, ...key];
  const word = (text: string): string => (/^[a-z][\w-]*$/i.test(text) ? text : JSON.stringify(text));
  const written = typeof value === 'string' ? word(value) : `[${value.map(word).join(', ')}]`;
  const yaml = `${path.map((part, depth) => `${'  '.repeat(depth)}${word(part)}:`).join('\n')} ${written}`;
  const incidents = [...new Set(trials.map(({ incident }) => incident).reverse())].slice(0, INCIDENTS_CITED);
  return {
    id: [words.kind, target, ...key.slice(1)].join('/'),
    target,
    ...words,
    change: { path, value, yaml },
    incidents,
  };
}
