import t from 'tap';
import { PageBatcher } from '../../../dist/features/paging/batcher.js';
import { until } from '../../rigs/until.js';

const GROUPING = { enabled: true, min: 3, waitMs: 20 };
const message = (type, id, reason = 'cap-reached') => ({
  message: { type, id: `${type} ${id}`, reason, incident: { id, class: 'crash' } },
});

function batching(stored = new Map()) {
  const left = [];
  const rows = {
    get: (key) => stored.get(key),
    set: (key, row) => (row ? stored.set(key, row) : stored.delete(key)),
    entries: () => [...stored],
  };
  const deliver = (related) => left.push(related.map(({ message }) => message.id).join(', '));
  const batcher = new PageBatcher(rows, () => performance.now(), deliver);
  batcher.configure(GROUPING);
  const offer = (...all) => all.forEach((held) => batcher.offer(held));
  return { batcher, stored, left, offer, settled: () => until(() => stored.size === 0) };
}

t.test('too few go alone, and those that follow within the minute go together', async (t) => {
  const { left, offer, settled } = batching();
  offer(message('page', 1), message('page', 2), message('page', 3, 'unverified'));
  await settled();
  offer(message('page', 4), message('page', 5));
  await settled();
  t.same(left, ['page 1', 'page 2', 'page 3', 'page 4, page 5']);
});

t.test('what is held outlives the daemon, and nothing about its incident overtakes it', async (t) => {
  const before = batching();
  before.offer(message('page', 1), message('acknowledged', 1), message('resolved', 1));
  before.offer(message('page', 2), message('page', 3));
  const after = batching(new Map(before.stored));
  await after.settled();
  t.same(after.left, ['page 1, page 2, page 3', 'acknowledged 1', 'resolved 1']);
});

t.test('closing lets everything go', async (t) => {
  const { batcher, left, offer } = batching();
  offer(message('page', 1));
  batcher.close();
  offer(message('page', 2));
  t.same(left, ['page 1', 'page 2']);
});
