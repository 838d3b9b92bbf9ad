import { deepEqual, equal, ok } from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import { pino } from 'pino';
import { decode, linesOf, seal, unseal } from '../../dist/store/format.js';
import { History } from '../../dist/store/history.js';
import { segmentNumbers, segmentPath } from '../../dist/store/journal.js';
import { openStore } from '../../dist/store/store.js';
import { UserError } from '../../dist/text/errors.js';
import { between, folderWith, holds, json, oneOf, soup, unlessRefused } from './rig.js';

const log = pino({ enabled: false });
const record = fc.record({ value: json, text: soup('"crc":"', '}\n') });
const harm = fc.record({ place: fc.nat(), mask: between(0, 255) });

/** A mask of 0 cuts the bytes off there, and any other changes that byte. */
function harmed(bytes, { place, mask }) {
  const at = place % bytes.length;
  return mask === 0 ? bytes.subarray(0, at) : Buffer.from(bytes).fill(bytes[at] ^ mask, at, at + 1);
}

const fieldsOf = ({ value, text }) => [value, text];

holds('sealed lines read back, and are plain JSON', [fc.array(record)], (records) => {
  const lines = [...linesOf(Buffer.concat(records.map(seal)))];
  for (const read of [(line) => decode(line, 'file'), (line) => JSON.parse(line)])
    deepEqual(lines.map(read).map(fieldsOf), records.map(fieldsOf));
});

holds(
  'no cut or changed byte passes for a line',
  [record, harm],
  (fields, how) => {
    const line = harmed(seal(fields), how);
    equal(unseal(line), undefined);
    equal(
      unlessRefused(UserError, () => decode(line, 'file')),
      undefined,
    );
  },
  400,
);

const open = (dir) => openStore({ dir, tables: ['rows'], log, onFailureChange: () => undefined });
const change = fc.tuple(oneOf('a', '2', '1', '__proto__'), fc.option(fc.dictionary(oneOf('x', 'y'), json)));
const rowsOf = (store) => JSON.parse(JSON.stringify([...store.tables.rows]));

const copyOf = (dir) =>
  Object.fromEntries(['state.json', 'state.mark'].map((name) => [name, readFileSync(join(dir, name))]));

async function reopened(files) {
  const store = await open(folderWith(files));
  const found = { rows: rowsOf(store), damage: store.damage };
  await store.close();
  return found;
}

holds(
  'a harmed journal or snapshot gives a state that there was, or says that it is damaged',
  [fc.array(change, { minLength: 1 }), harm],
  async (changes, how) => {
    const dir = folderWith();
    const store = await open(dir);
    const states = [[]];
    for (const [key, fields] of changes) {
      store.set('rows', key, fields && { ...fields });
      store.write();
      states.push(rowsOf(store));
    }
    const segment = segmentNumbers(dir).at(-1);
    const [name, journal] = [`journal/${segment}.jsonl`, readFileSync(segmentPath(dir, segment))];
    const first = copyOf(dir);
    await store.close();
    const last = copyOf(dir);

    const whole = { rows: states.at(-1), damage: null };
    deepEqual(await reopened({ ...first, [name]: journal }), whole);
    deepEqual(await reopened(last), whole);
    const sets = [{ ...last, 'state.json': harmed(last['state.json'], how) }];
    if (journal.length > 0) sets.push({ ...first, [name]: harmed(journal, how) });
    for (const files of sets) {
      const found = await reopened(files).catch((error) => ok(/has state format/.test(error.message), error));
      if (found?.damage === null) ok(files[name] && states.some((rows) => isDeepStrictEqual(rows, found.rows)));
    }
  },
  10,
);

holds(
  'harm to the history costs at most the two entries beside it, and invents none',
  [fc.array(record, { minLength: 1 }), harm],
  async (records, how) => {
    const dir = folderWith();
    const entries = JSON.parse(JSON.stringify(records.map((fields, at) => ({ id: String(at + 1), ...fields }))));
    const history = new History(dir, 100, log);
    for (const entry of entries) history.append(entry);
    const file = join(dir, 'history/0.jsonl');
    writeFileSync(file, harmed(readFileSync(file), { ...how, mask: how.mask || 1 }));
    const { entries: found } = await new History(dir, 100, log).list({ before: Infinity, limit: 100 });
    ok(found.length >= entries.length - 2 && found.length < entries.length);
    for (const entry of found) deepEqual(entry, entries[entry.id - 1]);
  },
  30,
);
