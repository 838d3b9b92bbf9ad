import {
  closeSync,
  existsSync,
  linkSync,
  mkdirSync,
  mkdtempSync,
  openSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  symlinkSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import t from 'tap';
import { findCandidates } from '../../../dist/features/skills/disk/candidates.js';
import { clean } from '../../../dist/features/skills/disk/clean.js';
import { remove } from '../../../dist/features/skills/disk/remove.js';
import { aged, DAY_MS, fill, KIB, mountSmall } from './disks.js';

const HOME = process.cwd();

/** With `small`, `disk` is a filesystem of its own. The goal cannot be reached unless a test sets one. */
function scene(t, { small = false } = {}) {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'remedyd-clean-')));
  t.teardown(() => rmSync(dir, { recursive: true, force: true }));
  const at = (name) => join(dir, name);
  if (small && !mountSmall(t, at('disk'))) return null;
  t.teardown(() => process.chdir(HOME));
  const stateDir = at('disk/state');
  mkdirSync(stateDir, { recursive: true });
  const diskOf = (rules, more) => ({
    path: at('disk'),
    goalPercent: 0,
    maxBytes: Infinity,
    ...more,
    clean: rules.map(({ folder = 'disk/logs', archive, ...rule }) => ({
      patterns: ['**/*.log'],
      olderThanMs: DAY_MS,
      ...rule,
      folder: at(folder),
      archive: archive ? at(archive) : null,
    })),
  });
  const run = (rules, more, attempt = 'a1') => clean({ target: 'api', attempt, stateDir, disk: diskOf(rules, more) });
  const left = (folder) => readdirSync(at(folder)).sort();
  return { at, run, left, diskOf, stateDir };
}

t.test('only old, declared, plain files go, and no link is followed', async (t) => {
  const { at, run, left } = scene(t);
  for (const name of ['old.log', 'deep/er/old.log', 'old.db', 'open.log', 'linked.log', '.hidden.log'])
    aged(at(`disk/logs/${name}`), 1, 5);
  aged(at('disk/logs/new.log'), 1, 0.5);
  aged(at('disk/precious/sub/old.log'), 1, 5);
  linkSync(at('disk/logs/linked.log'), at('disk/twin'));
  symlinkSync(at('disk/precious/sub/old.log'), at('disk/logs/link.log'));
  symlinkSync(at('disk/precious'), at('disk/logs/door'));
  const fd = openSync(at('disk/logs/open.log'), 'r');
  t.teardown(() => closeSync(fd));

  const { output } = await run([{}, { folder: 'disk/logs/door' }, { folder: 'disk/logs/door/sub' }]);
  t.same(output.removed.toSorted(), [at('disk/logs/deep/er/old.log'), at('disk/logs/old.log')]);
  t.same(left('disk/logs'), ['.hidden.log', 'deep', 'door', 'link.log', 'linked.log', 'new.log', 'old.db', 'open.log']);
  t.same(left('disk/precious/sub'), ['old.log']);
  t.match(output.skipped.toSorted(), [
    /door\/sub: it leads through a symlink/,
    /door: it leads through a symlink/,
    /hard link/,
    /has it open/,
  ]);
});

t.test('a folder that becomes a link, or a file that is written, after the choice is left alone', async (t) => {
  const { at, diskOf, stateDir } = scene(t);
  aged(at('disk/logs/sub/a.log'), 1, 9);
  aged(at('disk/logs/b.log'), 1, 5);
  const [a, b] = findCandidates(diskOf([{}]), stateDir, t.fail);
  renameSync(at('disk/logs/sub'), at('disk/moved'));
  symlinkSync(at('disk/moved'), at('disk/logs/sub'));
  aged(at('disk/logs/b.log'), 1, 0);
  await t.rejects(remove(a, 'api'), /symlink/);
  await t.rejects(remove(b, 'api'), /changed/);
  t.ok(existsSync(at('disk/moved/a.log')) && existsSync(at('disk/logs/b.log')));
});

t.test("the daemon's own state is never taken, but for its logs", async (t) => {
  const { at, run } = scene(t);
  aged(at('disk/state/journal/1'), 1, 5);
  aged(at('disk/state/logs/api.log.1'), 1, 5);
  t.same((await run([{ folder: 'disk', patterns: ['**'] }])).output.removed, [at('disk/state/logs/api.log.1')]);
});

t.test('the limit holds over a whole plan, oldest first', async (t) => {
  const { at, run, left } = scene(t);
  for (const [name, kib, days] of [
    ['huge', 30, 9],
    ['a', 10, 8],
    ['b', 10, 7],
    ['c', 10, 6],
  ])
    aged(at(`disk/logs/${name}.log`), kib, days);
  const limit = { maxBytes: 25 * KIB };
  t.match(await run([{}], limit), { outcome: 'done', detail: /maxPerRun/, output: { files: 2, bytes: 20 * KIB } });
  t.match((await run([{}], limit)).output, { files: 2 }, 'a resumed plan has no new limit');
  t.same(left('disk/logs'), ['c.log', 'huge.log']);
  t.match((await run([{}], limit, 'a2')).output, { files: 1 });
  t.equal((await run([{}], limit, 'a3')).outcome, 'failed');
});

t.test('an archive keeps the content, overwrites nothing, and is not reached through a link', async (t) => {
  const { at, run, left } = scene(t);
  const rules = [{ archive: 'disk/logs/kept', patterns: ['**'], olderThanMs: 0 }];
  const contents = [];
  for (const attempt of ['a1', 'a2']) {
    contents.push(aged(at('disk/logs/sub/a.log'), 100, 5));
    const { output } = await run(rules, {}, attempt);
    t.equal(output.files, 1);
    t.same(gunzipSync(readFileSync(JSON.parse(readFileSync(output.record, 'utf8')).archive)), contents.at(-1));
  }
  t.equal(left('disk/logs/kept/sub').length, 2);
  symlinkSync(at('disk/logs/kept'), at('disk/door'));
  aged(at('disk/logs/b.log'), 1, 5);
  t.match(await run([{ archive: 'disk/door/new' }], {}, 'a3'), { outcome: 'failed', detail: /symlink/ });
  t.same([left('disk/logs'), left('disk/logs/kept')], [['b.log', 'kept', 'sub'], ['sub']]);
});

t.test('a full disk that also holds the archive and the record', async (t) => {
  const small = scene(t, { small: true });
  if (!small) return t.pass('this machine cannot mount a filesystem', { skip: true });
  const { at, run, left } = small;
  aged(at('disk/logs/oldest.log'), 40, 9);
  for (const days of [2, 3, 4, 5]) aged(at(`disk/tmp/${days}.log`), 200, days);
  fill(t, at('disk/filler'));
  const archiving = { archive: 'disk/kept' };
  t.match(await run([archiving]), { outcome: 'failed', detail: /its archive has no room/ });
  t.same([left('disk/logs'), left('disk/kept')], [['oldest.log'], []], 'nothing is lost or left behind');

  const { outcome, output } = await run([archiving, { folder: 'disk/tmp' }], { goalPercent: 70 });
  t.equal(outcome, 'done');
  t.same(left('disk/tmp'), ['2.log', '3.log'], 'it stops at the goal');
  t.equal(readFileSync(output.record, 'utf8').trim().split('\n').length, 2);
});
