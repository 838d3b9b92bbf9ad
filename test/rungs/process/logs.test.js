import { appendFileSync, existsSync, mkdirSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import t from 'tap';
import { LogFile } from '../../../dist/sys/logs/log-file.js';
import { collapse } from '../../../dist/sys/logs/log-pieces.js';
import { followLog, logPath } from '../../../dist/sys/logs/logs-follow.js';
import { until } from '../../rigs/until.js';
import { go, plain, read, rig } from './rig.js';

const numbered = (from, to) => Array.from({ length: to - from }, (_, index) => `line ${from + index}`);
const text = (lines) => `${lines.join('\n')}\n`;
const pieces = (path) => readdirSync(dirname(path)).filter((name) => /^app\.log\.\d+$/.test(name));
const whole = (path) =>
  [...pieces(path).map((_, index, all) => `${path}.${all.length - index}`), path].map(read).join('');

function emptyLog(t) {
  const path = logPath(rig(t).stateDir, 'app');
  mkdirSync(dirname(path), { recursive: true });
  return new LogFile(path);
}

function follow(t, path, lines) {
  const abort = new AbortController();
  const seen = [];
  const done = (async () => {
    for await (const line of followLog(path, { lines, follow: true, signal: abort.signal })) seen.push(line);
  })();
  t.teardown(() => (abort.abort(), done));
  return seen;
}

t.test('the output of an exit is the last 40 lines of that instance alone', async (t) => {
  const r = rig(t);
  const supervisor = r.supervisor();
  for (const [index, script] of ['seq 100', 'printf "a\\n\\377b"', 'true', 'echo later'].entries()) {
    await supervisor.restart(r.target(script), null, go);
    await until(() => r.exits[index]);
  }
  const last40 = Array.from({ length: 40 }, (_, index) => String(61 + index));
  t.same(
    r.exits.map((exit) => exit.output()),
    [last40, ['a', '\ufffdb'], [], ['later']],
  );
});

t.test('a huge line keeps its start', async (t) => {
  const log = emptyLog(t);
  writeFileSync(log.path, `first\nError: ${'x'.repeat(2 ** 20)}\nlast\n`);
  t.same(log.tail(0, log.end()), ['first', `Error: ${'x'.repeat(4089)}`, 'last']);
});

for (const way of ['fallocate', 'truncation']) {
  t.test(`rotation by ${way} keeps offsets, tails and followers right`, async (t) => {
    const log = emptyLog(t);
    if (way === 'truncation') t.intercept(process, 'env', { value: { ...process.env, PATH: '/nonexistent' } });
    const seen = follow(t, log.path, 10);
    writeFileSync(log.path, text(numbered(0, 1)));
    await until(() => seen.length);
    for (let from = 1; from < 9001; from += 3000) {
      appendFileSync(log.path, text(numbered(from, from + 3000)));
      const end = log.end();
      let rotating = true;
      const rotation = log.rotate({ maxBytes: 16_384, keep: 20 }).finally(() => (rotating = false));
      const tails = new Set();
      while (rotating) {
        tails.add(`${log.end()} ${log.tail(0, end)}`);
        await new Promise(setImmediate);
      }
      await rotation;
      t.same([...tails], [`${end} ${numbered(from + 2960, from + 3000)}`], 'at every moment of it');
      t.ok(statSync(log.path).size <= 16_384);
    }
    t.equal(whole(log.path), text(numbered(0, 9001)));
    t.same(new LogFile(log.path).tail(0, log.end()), numbered(8961, 9001), 'for the next daemon too');
    await until(() => seen.length >= 9001);
    t.same(seen, numbered(0, 9001));
  });
}

t.test('keep: 0 and a failed copy both still free the space', async (t) => {
  const log = emptyLog(t);
  writeFileSync(log.path, text(numbered(0, 9000)));
  await log.rotate({ maxBytes: 8192, keep: 0 });
  t.same([pieces(log.path), statSync(log.path).size <= 8192], [[], true]);

  appendFileSync(log.path, text(numbered(0, 9000)));
  mkdirSync(join(dirname(log.path), '.app.log.piece'));
  await t.rejects(log.rotate({ maxBytes: 8192, keep: 2 }));
  t.ok(statSync(log.path).size <= 8192);
});

t.test('an adopted child that wrote 100 MB leaves a few bounded pieces', async (t) => {
  const r = rig(t);
  const target = r.target(`yes ${'x'.repeat(99)} | head -c 100000000; echo done; exec sleep 600`);
  const { pid } = await r.orphan(target);
  const path = logPath(r.stateDir, 'app');
  await until(() => statSync(path).size === 100_000_005);
  const supervisor = r.supervisor();
  await supervisor.adopt([target]);
  await until(() => statSync(path).size <= 2 ** 20);
  t.equal(pieces(path).length, 3);
  for (const name of pieces(path)) t.ok(statSync(join(dirname(path), name)).size <= 1.3 * 2 ** 20);
  process.kill(pid, 'SIGKILL');
  await until(() => r.exits.length);
  t.same(r.exits[0].output(), [...Array(39).fill('x'.repeat(99)), 'done']);
});

t.test('where the file system can collapse a range, a busy writer loses no line', async (t) => {
  const r = rig(t);
  writeFileSync(r.path('probe'), Buffer.alloc(2 ** 17));
  if (!(await collapse(r.path('probe'), 2 ** 16))) return t.pass('not on this file system', { skip: true });
  const supervisor = r.supervisor();
  await supervisor.start(
    // It ends by itself: on a loaded machine a writer that did not would outrun the rotation for ever.
    r.target('i=0; while [ $i -lt 150000 ]; do echo "line $i"; i=$((i+1)); done; touch written; exec sleep 600', {
      logs: { maxBytes: 2 ** 40, keep: 1 },
    }),
    plain,
    go,
  );
  const log = new LogFile(logPath(r.stateDir, 'app'));
  for (let written = false; !written;) {
    await until(() => (written = existsSync(r.path('written'))) || statSync(log.path).size > 2 ** 16);
    await log.rotate({ maxBytes: 2 ** 16, keep: 10_000 });
  }
  await supervisor.stop('app');
  const lines = whole(log.path).trim().split('\n');
  t.equal(
    lines.findIndex((line, index) => line !== `line ${index}`),
    -1,
  );
});

t.test('followLog gives the last lines, bounded, and goes on after a truncation', async (t) => {
  const { path } = emptyLog(t);
  const last = async (lines) => {
    const all = [];
    for await (const line of followLog(path, { lines, follow: false })) all.push(line);
    return all;
  };
  t.same(await last(5), []);
  writeFileSync(path, `a\nb\r\n${'y'.repeat(100_000)}\nunfinished`);
  t.same(await last(3), ['b', 'y'.repeat(16_384), 'unfinished']);
  t.same(await last(0), []);

  writeFileSync(path, 'a\nb\n');
  const seen = follow(t, path, 1);
  await until(() => seen.length);
  writeFileSync(path, 'longer than before\n');
  await until(() => seen.length > 1);
  t.same(seen, ['b', 'longer than before']);
});
