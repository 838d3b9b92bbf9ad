import { appendFileSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { History } from '../../dist/store/history.js';
import { folder, recordingLog } from './rig.js';

const open = (dir, keep = 100_000) => new History(dir, keep, recordingLog());
const range = (first, last) => Array.from({ length: last - first + 1 }, (_, index) => first + index);
const idsOf = (page) => page.entries.map((entry) => Number(entry.id));

function filled(dir, ids, keep) {
  const history = open(dir, keep);
  for (const id of ids) history.append({ id: String(id) });
  return history;
}

t.test('an empty history', async (t) => {
  const history = open(folder(t));
  t.equal(history.highestId(), 0);
  t.equal(await history.get('1'), undefined);
  t.strictSame(await history.list({ before: Infinity, limit: 10 }), { entries: [], next: null });
});

t.test('entries arrive in any order, and the last for an id wins', async (t) => {
  const dir = folder(t);
  t.equal(filled(dir, [205, 3, 100, 99, 201]).append({ id: '3', state: 'again' }), true);
  const history = open(dir);
  t.equal(history.highestId(), 205);
  t.strictSame(await history.get('3'), { id: '3', state: 'again' });
  t.strictSame(idsOf(await history.list({ before: 205, limit: 10 })), [201, 100, 99, 3]);
  t.equal(statSync(join(dir, 'history/0.jsonl')).mode & 0o777, 0o600);
});

t.test('an id that is not a plain number names nothing', async (t) => {
  const history = filled(folder(t), [1, 100]);
  for (const id of ['', '0', '01', '1.0', '1e2', '-1', ' 1', '1\n', '../1', '9'.repeat(30)]) {
    t.strictSame([history.append({ id }), await history.get(id)], [false, undefined], JSON.stringify(id));
  }
});

t.test('pages cover every id once and end without an empty one', async (t) => {
  const history = filled(folder(t), range(1, 250));
  for (const limit of [1, 50, 51, 250, 1000]) {
    const pages = [];
    for (let before = Infinity; before !== null;) {
      const page = await history.list({ before, limit });
      pages.push(idsOf(page));
      before = page.next;
    }
    t.strictSame([pages.flat(), pages.length], [range(1, 250).reverse(), Math.ceil(250 / limit)]);
  }
});

t.test('a search stops after a bounded amount and can be continued', async (t) => {
  const history = filled(
    folder(t),
    range(0, 69).map((file) => file * 100 + 1),
  );
  const matches = (entry) => entry.id === '6901' || entry.id === '1';
  const first = await history.list({ before: Infinity, limit: 10, matches });
  t.strictSame([idsOf(first), first.next], [[6901], 2000]);
  const second = await history.list({ before: first.next, limit: 10, matches });
  t.strictSame([idsOf(second), second.next], [[1], null]);
});

t.test('torn and garbled lines cost only themselves', async (t) => {
  const dir = folder(t);
  const path = join(dir, 'history/0.jsonl');
  filled(dir, [1, 2, 3]).append({ id: '2', state: 'resolved' });
  writeFileSync(path, readFileSync(path, 'utf8').replace('resolved', 'revolved').replace('"3"', '"8"'));
  appendFileSync(path, '\0\0null\n{"version":1,"id":4,"entry":{"i');
  const history = filled(dir, [5]);
  t.strictSame((await history.list({ before: 10, limit: 10 })).entries, [{ id: '5' }, { id: '2' }, { id: '1' }]);
});

t.test('files wholly past `keep` are dropped', async (t) => {
  const dir = folder(t);
  const history = filled(dir, range(1, 448), 150);
  t.strictSame(readdirSync(join(dir, 'history')).sort(), ['2.jsonl', '3.jsonl', '4.jsonl']);
  history.append({ id: '449' });
  t.strictSame([await history.get('299'), await history.get('300')], [undefined, { id: '300' }]);
});

t.test('an append that cannot be written says so', async (t) => {
  const dir = folder(t);
  writeFileSync(join(dir, 'history'), '');
  const history = open(dir);
  t.strictSame([history.append({ id: '1' }), history.highestId()], [false, 0]);
});
