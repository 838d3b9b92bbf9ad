import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { until } from '../rigs/until.js';
import { crashCopy, folder, open, remote } from './rig.js';

const ROUNDS = Number(process.env.STORE_KILL_ROUNDS ?? 12);

t.test('kill -9 at random points loses no accepted write and splits none', async (t) => {
  const dir = folder(t);
  const progressPath = join(folder(t), 'progress');
  writeFileSync(progressPath, '0');
  const accepted = () => Number(readFileSync(progressPath, 'utf8'));

  for (let round = 0; round < ROUNDS; round++) {
    const before = accepted();
    const writer = remote(t);
    await writer.call('churn', dir, progressPath);
    // Every third kill is aimed at the opening, the very first one included.
    if (round % 3 !== 0) await until(() => accepted() > before);
    await sleep(Math.random() * (round % 3 === 0 ? 25 : 120));
    await writer.kill();

    const store = await open(t, crashCopy(t, dir));
    const n = store.tables.budgets.get('count')?.n ?? 0;
    t.equal(store.damage, null);
    t.ok(n >= accepted(), `${n} holds the ${accepted()} that were accepted`);
    t.strictSame(
      [...store.tables.incidents.values()].map((slot) => [slot.n, parseInt(slot.evidence)]).sort(([a], [b]) => b - a),
      Array.from({ length: Math.min(n, 5) }, (_, age) => [n - age, n - age]),
    );
    await store.close();
  }
});
