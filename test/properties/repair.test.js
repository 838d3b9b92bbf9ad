import { deepEqual, equal, ok } from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { runInNewContext } from 'node:vm';
import fc from 'fast-check';
import { readCommits } from '../../dist/repair/investigation/commits.js';
import { tracesIn, unfold } from '../../dist/repair/investigation/stack.js';
import { diffView } from '../../dist/repair/review/diff-view.js';
import { between, folderWith, holds, isPrintable, oneOf, soup, spelt, word } from './rig.js';

const file = fc
  .array(spelt(['a', 'é', '-', '.', '@', ' b', ' (x86)'], 1, 3), { minLength: 1, maxLength: 3 })
  .map((parts) => `/srv/${parts.join('/')}.js`);
const placesIn = ({ frames }) => frames.map((frame) => [frame.file, frame.line]);

holds(
  "V8's own traces give the error and where it was made, folded into JSON or not",
  [
    file,
    between(1, 999),
    oneOf('TypeError', 'RangeError'),
    word,
    oneOf('made', '(() => made)()', '[0].map(() => made)[0]'),
  ],
  (filename, line, kind, message, how) => {
    const source = `${how.replace('made', `new ${kind}('${message}')`)}.stack`;
    const stack = runInNewContext(source, {}, { filename, lineOffset: line - 1 });
    for (const lines of [stack.split('\n'), unfold(JSON.stringify({ level: 50, err: { stack } }))]) {
      const [trace] = tracesIn(lines);
      deepEqual([trace.headline, placesIn(trace)[0]], [`${kind}: ${message}`, [filename, line]]);
    }
  },
  60,
);

const places = fc.array(fc.tuple(file, between(1, 9999)), { minLength: 1, maxLength: 40, size: 'max' });
holds(
  "Python's give their innermost frames first, folded or not",
  [places, word],
  (frames, message) => {
    const body = frames.flatMap(([path, line]) => [
      `  File "${path}", line ${line}, in run`,
      '    raise KeyError(name)',
    ]);
    const lines = ['Traceback (most recent call last):', ...body, `KeyError: ${message}`];
    for (const output of [lines, unfold(JSON.stringify({ exc_info: lines.join('\n') }))])
      deepEqual(tracesIn(output).map(placesIn), [frames.toReversed().slice(0, 30)]);
  },
  60,
);

const output = fc.array(soup('Error: ', '    at ', '/a.js:1:2', '(', ')', 'File "a", line 3', '\\n  at ', '"stack":"'));
holds('any output gives traces that point into it', [output], (written) => {
  const lines = written.flatMap(unfold);
  for (const { headline, at, frames } of tracesIn(lines)) {
    ok(lines[at].includes(headline) && frames.length <= 30);
    ok(frames.every(({ text, file: path, line }) => lines.includes(text) && text.includes(path) && line >= 0));
  }
});

const GIT_ENV = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1', GIT_CONFIG_GLOBAL: '/dev/null' };
const LOOKALIKES = [
  '',
  'a',
  'b',
  '-- a/x',
  '++ b/x',
  '@@ -1 +1 @@',
  '\\ No newline at end of file',
  'diff --git a b',
  '\u202e',
];
const content = fc.array(oneOf(...LOOKALIKES), { minLength: 1 });

holds(
  "each line of git's diff is shown at its place in its file",
  [content, content, oneOf('\n', '\r\n'), fc.boolean(), spelt(['a', ' b', 'é', '"'], 1, 3)],
  (before, after, eol, ended, name) => {
    const [a, b] = [
      [...before, 'old'],
      [...after, 'new'],
    ];
    const textOf = (lines) => lines.join(eol) + (ended ? eol : '');
    const cwd = folderWith({ [`a/${name}`]: textOf(a), [`b/${name}`]: textOf(b) });
    const args = ['diff', '--no-index', '--no-prefix', 'a', 'b'];
    const { files, added, removed } = diffView(spawnSync('git', args, { cwd, env: GIT_ENV, encoding: 'utf8' }).stdout);
    deepEqual(
      files.map(({ oldPath, newPath }) => [oldPath, newPath]),
      [[name, name]],
    );
    equal(added - removed, b.length - a.length);
    for (const { oldLine, newLine, text } of files[0].hunks.flatMap(({ lines }) => lines)) {
      const original = text.replace('<U+202E>', '\u202e');
      ok(isPrintable(text) && (!oldLine || a[oldLine - 1] === original) && (!newLine || b[newLine - 1] === original));
    }
  },
  40,
);

holds(
  "git's log gives each commit's subject and files",
  [spelt(['a', ' (', '%s', 'é', ', '], 1, 5), fc.uniqueArray(word, { minLength: 1, maxLength: 6 })],
  async (text, names) => {
    const cwd = folderWith(Object.fromEntries(names.map((name) => [name, name])));
    const identity = ['-c', 'user.name=test', '-c', 'user.email=test@example.com'];
    for (const args of [['init'], ['add', '.'], [...identity, 'commit', '-m', `<${text}>\n\nbody`]])
      execFileSync('git', args, { cwd, env: GIT_ENV, stdio: 'ignore' });
    const { lines } = await readCommits(cwd, new AbortController().signal);
    deepEqual(
      lines.map((line) => line.replace(/^\S+ \S+ /, '')),
      [`<${text}> (${names.toSorted().join(', ')})`],
    );
  },
  5,
);
