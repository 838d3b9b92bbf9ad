import t from 'tap';
import { Backlog } from '../../dist/daemon/intake/backlog.js';
import { until } from '../rigs/until.js';

t.test('each key keeps its order, and a flood on one holds up no other', async (t) => {
  const handled = [];
  const backlog = new Backlog((slice) => handled.push(...slice));
  const flood = Array.from({ length: 1000 }, (_, at) => at);
  for (const at of flood) backlog.add('loud', at);
  backlog.add('quiet', 'word');
  t.same(handled, [], 'nothing is handled in the turn that adds it');
  await until(() => handled.length === 1001);
  t.ok(handled.indexOf('word') < 100);
  t.same(handled.filter(Number.isInteger), flood);

  backlog.add('loud', 'later');
  t.ok(await until(() => handled.includes('later')), 'an empty backlog starts again');
});
