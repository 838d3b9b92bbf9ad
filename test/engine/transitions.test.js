import t from 'tap';
import { openIncident } from '../../dist/engine/incident.js';
import { Pass } from '../../dist/engine/pass.js';
import { transition, updatePending } from '../../dist/engine/transitions.js';
import { BARE_API, Simulation } from './harness.js';

const PLAN = { action: 'restart', actuator: 'process' };

function after(...events) {
  const pass = new Pass(new Simulation(BARE_API).state, { now: 5, wallMs: 0, serial: 1 });
  const incident = openIncident(pass, 'api', 'crash', 'diagnosed');
  updatePending(pass, incident, { plan: PLAN, queued: true });
  for (const event of events) transition(pass, incident, event);
  return { pass, incident, phase: incident.phase };
}

t.test('a plan and its place in the queue last while the symptom is observed again, and no longer', async (t) => {
  const pending = { plan: PLAN, queued: true };
  const rechecking = ['old-news-heard', 'recheck-began'];
  t.strictSame(after(...rechecking).phase, { kind: 'confirming', doubt: 'old-news', since: 5, pending });
  t.strictSame(after(...rechecking, 'sight-lost').phase, { kind: 'due', doubt: 'old-news', pending });
  t.strictSame(after(...rechecking, 'symptom-seen').phase, { kind: 'due', doubt: null, pending });
  for (const away of [
    ['attempt-began', 'attempt-failed'],
    ['symptom-gone', 'recurred'],
    ['escalated', 'symptom-seen'],
  ])
    t.strictSame(after(...away).phase, { kind: 'due', doubt: null, pending: { plan: null, queued: false } }, away[0]);
});

t.test('an event with no row for the phase changes nothing', async (t) => {
  for (const [before, event] of [
    [['attempt-began'], 'symptom-gone'],
    [['attempt-began'], 'ignored'],
    [['symptom-gone'], 'symptom-doubted'],
    [['closed'], 'attempt-began'],
  ]) {
    const { pass, incident } = after(...before);
    const was = structuredClone([incident, pass.effects]);
    t.equal(transition(pass, incident, event), false, `${event} after ${before}`);
    t.strictSame([incident, pass.effects], was);
  }
});

t.test("a skill's step is called off when the incident leaves the plan, and not between its steps", async (t) => {
  const cancelled = (...events) =>
    after('attempt-began', 'step-began', ...events).pass.effects.filter(({ kind }) => kind === 'cancel');
  t.same(cancelled('step-began'), []);
  for (const event of ['attempt-cancelled', 'died', 'escalated', 'closed'])
    t.same(cancelled(event), [{ kind: 'cancel', operation: '1.1' }], event);
});
