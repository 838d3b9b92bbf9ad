import t from 'tap';
import { nextVerb } from '../../../dist/engine/next-verb.js';

const INCIDENT = { id: '7', target: 'api', class: 'crash', state: 'escalated', attempts: [{ actuator: 'process' }] };

t.test('a page names the command that helps', async (t) => {
  const asking = { ...INCIDENT, state: 'awaiting-approval', plan: { id: 'p1' } };
  t.equal(nextVerb(asking, 'down-too-long', false), 'approve 7 --plan p1', 'an approval comes before all else');
  const verbs = {
    'cap-reached': 'logs api',
    'manual-only': 'fix 7',
    'approval-expired': 'fix 7',
    forbidden: 'explain api crash',
    'external-load': 'ack 7',
    flapping: 'hold api --for 1h --why flapping',
    'permission-denied': 'show 7',
  };
  for (const [reason, verb] of Object.entries(verbs)) t.equal(nextVerb(INCIDENT, reason, true), verb, reason);
});
