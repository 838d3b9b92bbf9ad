import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { openDaemonStore } from '../../dist/daemon/tables.js';
import { crashCopy, folder, open, recordingLog } from '../store/rig.js';

const PLAN = { action: 'restart', actuator: 'process', basis: 'b', id: 'p1', expires: { at: 9, wallMs: 9 } };
const NOTHING = { plan: null, queued: false };

/** An incident's fields in format 1, and its phase in the present format. */
const CASES = [
  [{ phase: { kind: 'due', doubt: null } }, { kind: 'due', doubt: null, pending: NOTHING }],
  [
    { phase: { kind: 'due', doubt: 'waited' }, plan: PLAN },
    { kind: 'due', doubt: 'waited', pending: { plan: PLAN, queued: false } },
  ],
  [
    { phase: { kind: 'confirming', since: 5 }, reason: 'waited', plan: PLAN, approver: 'admin', queued: true },
    { kind: 'confirming', since: 5, doubt: 'waited', pending: { plan: { ...PLAN, approver: 'admin' }, queued: true } },
  ],
  [
    { phase: { kind: 'confirming', since: 5 }, reason: 'old-news' },
    { kind: 'confirming', since: 5, doubt: 'old-news', pending: NOTHING },
  ],
  [{ phase: { kind: 'watching', since: 7 } }, { kind: 'watching', since: 7 }],
];

async function opened(t, dir) {
  const store = await openDaemonStore(dir, recordingLog(), { onFailureChange() {} });
  t.teardown(() => store.close());
  return store;
}

t.test('incidents of format 1 keep their plan, approver and place in the queue, through a kill', async (t) => {
  const dir = folder(t);
  const old = await open(t, dir);
  for (const [index, [fields]] of CASES.entries())
    old.set('incidents', `${index}`, { reason: 'routed', ...NOTHING, approver: null, reports: 3, ...fields });
  await old.close();
  const expected = CASES.map(([{ reason = 'routed' }, phase]) => ({ reason, reports: 3, phase }));
  const incidentsIn = (store) => [...store.tables.incidents.values()];

  const store = await opened(t, dir);
  t.strictSame(incidentsIn(store), expected);
  t.strictSame(incidentsIn(await opened(t, crashCopy(t, dir))), expected, 'killed before the new form was written');
  await store.sync();
  t.strictSame(incidentsIn(await opened(t, crashCopy(t, dir))), expected, 'killed after it');
  await store.close();
  t.match(JSON.parse(readFileSync(join(dir, 'state.json'))), { version: 2 }, 'a release that reads only 1 refuses it');
});
