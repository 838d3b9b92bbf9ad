import type { IncidentState } from '../contracts/words.js';
import type { Doubt, Incident, Pending, Phase } from './incident-state.js';
import type { Pass } from './pass.js';
import type { Reason } from './reasons.js';
import { enter } from './timeline.js';

// An incident's phase says what the engine is doing about it, and changes in this file only. Its state and reason
// are what people are shown. While it is `due`, the guard that holds it back chooses those.

type Next = (from: Phase, pass: Pass, reason: Reason) => Phase;
type Row = readonly [event: string, from: readonly Phase['kind'][], to: Next, state?: IncidentState, reason?: Reason];

const NOTHING_PENDING: Pending = { plan: null, queued: false };

/** A plan that is shown, and a place in the queue, last while the symptom is observed again. */
export function pendingOf(phase: Phase): Pending {
  return 'pending' in phase ? phase.pending : NOTHING_PENDING;
}

function due(doubt: Doubt | null): Next {
  return (from) => ({ kind: 'due', doubt, pending: pendingOf(from) });
}

const doubtOf = (phase: Phase): Doubt => ('doubt' in phase && phase.doubt) || 'waited';
const doubted: Next = (from) =>
  from.kind === 'due' && from.doubt ? from : { kind: 'due', doubt: doubtOf(from), pending: pendingOf(from) };
const confirming: Next = (from, { now }) => ({
  kind: 'confirming',
  doubt: doubtOf(from),
  since: now,
  pending: pendingOf(from),
});
const acting: Next = () => ({ kind: 'acting' });
const stepping: Next = (_, pass) => ({ kind: 'stepping', run: pass.newId() });
const verifying: Next = (_, { now }) => ({ kind: 'verifying', since: now });
const reverting: Next = () => ({ kind: 'reverting' });
const watching: Next = (_, { now }) => ({ kind: 'watching', since: now });
const parked: Next = (_from, _pass, reason) => ({ kind: 'parked', reason });
const closed: Next = () => ({ kind: 'closed' });
const unchanged: Next = (from) => from;

const IDLE = ['due', 'confirming', 'parked'] as const;
const ATTEMPT = ['acting', 'stepping', 'verifying'] as const;
const OPEN = [...IDLE, ...ATTEMPT, 'reverting', 'watching'] as const;

/** An event changes nothing in a phase that has no row for it. A reason that a row leaves out comes with the event. */
// prettier-ignore
const TRANSITIONS = [
  // event              from                                   to               state        reason
  // The symptom
  ['symptom-seen',      IDLE,                                  due(null)],
  ['old-news-heard',    ['due', 'parked'],                     due('old-news')],
  ['died',              ['confirming', 'stepping', 'verifying', 'reverting', 'parked'], due(null)],
  ['recurred',          ['watching'],                          due(null),       'observing', 'did-not-hold'],
  ['symptom-doubted',   ['due'],                               doubted],
  ['recheck-began',     ['due'],                               confirming,      'observing'],
  ['sight-lost',        ['confirming'],                        doubted],
  ['symptom-gone',      [...IDLE, 'verifying', 'reverting'],   watching,        'watching',  'healthy'],
  // An attempt
  ['attempt-began',     OPEN,                                  acting],
  ['step-began',        ['acting', 'stepping'],                stepping],
  ['scan-passed',       ['stepping'],                          acting],
  ['action-ended',      ['acting', 'stepping'],                verifying,       'verifying'],
  ['attempt-failed',    [...ATTEMPT, 'parked'],                due(null),       'observing', 'attempt-failed'],
  ['request-failed',    [...ATTEMPT, 'parked'],                due('waited'),   'observing', 'attempt-failed'],
  ['attempt-cancelled', [...ATTEMPT, 'reverting'],             due('waited'),   'observing', 'interrupted'],
  ['drill-simulated',   ['acting'],                            parked],
  // A redeploy
  ['redeploy-failed',   [...ATTEMPT, 'parked'],                reverting,       'observing', 'attempt-failed'],
  ['rollback-cut',      ['acting'],                            reverting],
  ['nothing-to-revert', ['reverting'],                         due('waited')],
  ['redeclared',        ['parked'],                            due('waited')],
  ['code-replaced',     ['watching'],                          watching],
  // A person
  ['escalated',         OPEN,                                  parked,          'escalated'],
  ['plan-rejected',     ['due'],                               parked,          'observing', 'rejected'],
  ['ignored',           ['due', 'confirming', 'watching'],     parked,          'ignored',   'ignored'],
  ['ignored',           ['parked'],                            unchanged,       'ignored',   'ignored'],
  ['unignored',         ['parked'],                            due('old-news'), 'observing', 'unignored'],
  ['reset',             ['due', 'parked'],                     due('waited'),   'observing', 'reset'],
  // Time without a daemon does not count toward a deadline.
  ['daemon-restarted',  ['due'],                               doubted],
  ['daemon-restarted',  ['confirming'],                        confirming],
  ['daemon-restarted',  ['verifying'],                         verifying],
  ['closed',            OPEN,                                  closed,          'resolved'],
] as const satisfies readonly Row[];

export type IncidentEvent = (typeof TRANSITIONS)[number][0];

/** What the timeline says of an event. */
interface Account {
  readonly reason?: Reason;
  readonly detail?: string | null;
  readonly actor?: string | null;
}

/** False if the event means nothing in the incident's phase. */
export function transition(pass: Pass, incident: Incident, event: IncidentEvent, account: Account = {}): boolean {
  const from = incident.phase;
  const row = TRANSITIONS.find(([name, phases]: Row): boolean => name === event && phases.includes(from.kind));
  if (!row) return false;
  const [, , next, state, reason = account.reason ?? incident.reason]: Row = row;
  setPhase(pass, incident, next(from, pass, reason));
  if (state) enter(pass, incident, state, reason, account.detail, account.actor);
  return true;
}

/** Leaves the incident to a person. It is still observed. */
export function escalate(pass: Pass, incident: Incident, reason: Reason, detail: string | null = null): void {
  transition(pass, incident, 'escalated', { reason, detail });
}

export function updatePending(pass: Pass, incident: Incident, change: Partial<Pending>): void {
  const { phase } = incident;
  if (!('pending' in phase)) return;
  const pending = { ...phase.pending, ...change };
  if (pending.plan === phase.pending.plan && pending.queued === phase.pending.queued) return;
  Object.assign(incident, { phase: { ...phase, pending } });
  if (phase.pending.queued && !pending.queued) wakeQueue(pass);
}

function setPhase(pass: Pass, incident: Incident, to: Phase): void {
  const from = incident.phase;
  if (to === from) return;
  Object.assign(incident, { phase: to });
  // A look that was begun for one phase says nothing about the next.
  if (from.kind !== 'due' || to.kind !== 'due') pass.looks.delete(incident.id);
  const endsRun = from.kind === 'stepping' && to.kind !== 'stepping';
  if (endsRun) pass.effects.push({ kind: 'cancel', operation: from.run });
  if (endsRun || (pendingOf(from).queued && !pendingOf(to).queued)) wakeQueue(pass);
}

/** A plan has ended or left the queue, so those behind it may move up. */
function wakeQueue(pass: Pass): void {
  for (const { phase, target } of pass.incidents.values()) if (pendingOf(phase).queued) pass.agenda.add(target);
}
