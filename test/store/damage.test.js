import { appendFileSync, existsSync, readdirSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { History } from '../../dist/store/history.js';
import { contents, crashCopy, cutInHalf, filesIn, folder, lastSegment, linesOf, open, recordingLog } from './rig.js';

const HARMS = {
  emptied: (path) => truncateSync(path),
  'cut in half': cutInHalf,
  deleted: (path) => rmSync(path),
  garbled(path) {
    const bytes = readFileSync(path);
    bytes[bytes.length >> 1] ^= 1;
    writeFileSync(path, bytes);
  },
};

/** A folder with one record in the snapshot and six synced entries after it. */
async function used(t, ending = 'killed') {
  const dir = folder(t);
  const first = await open(t, dir);
  first.set('budgets', 'old', { n: 0 });
  await first.close();
  const store = await open(t, dir);
  for (let n = 1; n <= 6; n++) {
    store.set('budgets', `target${n}`, { n });
    await store.sync();
  }
  if (ending === 'closed') await store.close();
  return { dir: crashCopy(t, dir), epoch: store.epoch, expected: contents(store) };
}

for (const [name, harm] of Object.entries(HARMS)) {
  for (const ending of ['killed', 'closed']) {
    t.test(`state.json ${name}, daemon ${ending}: nothing is lost, twice over`, async (t) => {
      const { dir, epoch, expected } = await used(t, ending);
      for (let time = 0; time < 2; time++) {
        harm(join(dir, 'state.json'));
        const log = recordingLog();
        const store = await open(t, dir, { log });
        t.strictSame([store.damage, store.epoch, contents(store)], [null, epoch, expected]);
        t.equal(
          log.lines.some((line) => line.level === 'warn'),
          true,
        );
        await store.close();
      }
    });

    if (name === 'deleted') continue;
    t.test(`every file ${name}, daemon ${ending}: damage`, async (t) => {
      const { dir, epoch } = await used(t, ending);
      filesIn(dir).forEach((path) => harm(path));
      const store = await open(t, dir);
      t.type(store.damage, 'string');
      t.not(store.epoch, epoch);
      t.equal(await store.sync(), true);
    });
  }

  t.test(`journal ${name}: damage, and the rest is kept`, async (t) => {
    const { dir, epoch } = await used(t);
    harm(lastSegment(dir));
    const store = await open(t, dir);
    t.match(store.damage, /journal entr.* missing or unreadable/);
    t.not(store.epoch, epoch);
    t.strictSame(store.tables.budgets.get('old'), { n: 0 });
    t.equal(store.tables.budgets.has('target6'), name === 'garbled');

    const copy = crashCopy(t, dir);
    truncateSync(join(copy, 'state.json'));
    const again = await open(t, copy);
    t.strictSame([again.epoch, contents(again)], [store.epoch, contents(store)], 'the salvage has two copies');
  });

  t.test(`journal or mark ${name} after a clean close: the snapshot has it all`, async (t) => {
    for (const pick of [lastSegment, (dir) => join(dir, 'state.mark')]) {
      const { dir, expected } = await used(t, 'closed');
      harm(pick(dir));
      const store = await open(t, dir);
      t.strictSame([store.damage, contents(store)], [null, expected]);
    }
  });

  t.test(`mark ${name} after a kill: the end of the journal is unknown`, async (t) => {
    const { dir, expected } = await used(t);
    harm(join(dir, 'state.mark'));
    const store = await open(t, dir);
    t.match(store.damage, /state\.mark/);
    t.strictSame(contents(store), expected);
  });
}

t.test('a torn entry that was never synced is no damage, and harms no later one', async (t) => {
  const { dir, epoch, expected } = await used(t);
  appendFileSync(lastSegment(dir), '{"version":1,"seq":99,"ep\0\0\0');
  const store = await open(t, dir);
  t.strictSame([store.damage, store.epoch, contents(store)], [null, epoch, expected]);
  store.set('budgets', 'later', { n: 7 });
  store.write();
  const again = await open(t, crashCopy(t, dir));
  t.strictSame([again.damage, contents(again)], [null, contents(store)]);
});

t.test('a patch whose base is lost is dropped', async (t) => {
  const dir = folder(t);
  const store = await open(t, dir);
  const steps = [
    { stale: { a: 1, b: 1 }, sound: { a: 1, b: 1 } },
    { stale: { a: 2, b: 1 }, unborn: { a: 2, b: 2 } },
    { stale: { a: 2, b: 3 }, unborn: { a: 2, b: 3 }, sound: { a: 1, b: 3 } },
  ];
  for (const step of steps) {
    for (const [key, record] of Object.entries(step)) store.set('budgets', key, record);
    await store.sync();
  }
  const copy = crashCopy(t, dir);
  writeFileSync(lastSegment(copy), linesOf(lastSegment(copy)).toSpliced(1, 1).join(''));
  const salvaged = await open(t, copy);
  t.strictSame(Object.fromEntries(salvaged.tables.budgets), { stale: { a: 1, b: 1 }, sound: { a: 1, b: 3 } });
});

t.test('damage is reported until it is cleared and that is written', async (t) => {
  const { dir } = await used(t);
  cutInHalf(lastSegment(dir));
  const first = await open(t, dir);
  await first.close();
  const store = await open(t, dir);
  t.type(store.damage, 'string');
  t.strictSame([store.damage, store.epoch], [first.damage, first.epoch]);
  store.clearDamage();
  t.equal(store.damage, null);
  t.equal((await open(t, crashCopy(t, dir))).damage, first.damage);
  store.write();
  t.equal((await open(t, crashCopy(t, dir))).damage, null);
});

t.test('damaged files are kept for the last three occasions', async (t) => {
  const { dir } = await used(t);
  for (let time = 1; time <= 5; time++) {
    writeFileSync(join(dir, 'state.json'), `rubbish ${time}`);
    await (await open(t, dir)).close();
  }
  t.strictSame(readdirSync(join(dir, 'damaged')).sort(), ['3', '4', '5']);
  t.equal(readFileSync(join(dir, 'damaged/5/state.json'), 'utf8'), 'rubbish 5');
});

t.test('a history with no state beside it is not a fresh folder', async (t) => {
  const dir = folder(t);
  new History(dir, 100, recordingLog()).append({ id: '1' });
  t.type((await open(t, dir)).damage, 'string');
});

const NEWER = {
  snapshot: (dir) => writeFileSync(join(dir, 'state.json'), '{"version":3,"sha":"other"}'),
  'reordered snapshot': (dir) => writeFileSync(join(dir, 'state.json'), '{\n "tables": {},\n "version": 3\n}\n'),
  'journal entry': (dir) => appendFileSync(lastSegment(dir), '{"version":3,"seq":12} 0a1b\n'),
};
for (const [name, plant] of Object.entries(NEWER)) {
  t.test(`a ${name} of a newer format is refused and no file changes`, async (t) => {
    const { dir } = await used(t);
    plant(dir);
    const everything = () => [readdirSync(dir), filesIn(dir).map((path) => [path, readFileSync(path, 'utf8')])];
    const before = everything();
    await t.rejects(open(t, dir), { name: 'UserError', message: /has state format 3 and this remedyd reads up to 2/ });
    t.strictSame(everything(), before);
    t.notOk(existsSync(join(dir, 'damaged')));
  });
}
