import { appendFileSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { once } from 'node:events';
import { join } from 'node:path';
import t from 'tap';
import { git } from '../../dist/repair/git.js';
import { diffView } from '../../dist/repair/review/diff-view.js';
import { gitIn, makeRepo } from '../rigs/repo.js';

t.test("no program of the repository's own runs", async (t) => {
  const { path: cwd, root } = makeRepo(t, { 'a.txt': 'one\n', '.gitattributes': '* filter=x diff=x\n' });
  const [program, mark] = [join(root, 'hooks', 'pre-commit'), join(root, 'ran')];
  mkdirSync(join(root, 'hooks'));
  writeFileSync(program, `#!/bin/sh\ntouch ${mark}\n`, { mode: 0o755 });
  appendFileSync(
    join(cwd, '.git/config'),
    `[core]\nhooksPath=${root}/hooks\nfsmonitor=${program}\n[filter "x"]\nclean=${program}\nrequired=true\n` +
      `[diff]\nexternal=${program}\n[diff "x"]\ntextconv=${program}\n[remote "origin"]\nuploadpack=${program}\n`,
  );
  writeFileSync(join(cwd, 'a.txt'), 'two\n');
  t.match(await git(['diff'], { cwd }), '+two');
  await git(['commit', '-am', 'Two'], { cwd, config: { 'user.name': 'test', 'user.email': 'test@localhost' } });
  await t.rejects(git(['fetch', 'origin'], { cwd }), /names a program/);
  t.notOk(existsSync(mark));
  gitIn(cwd, 'commit', '--allow-empty', '-m', 'Three');
  t.ok(existsSync(mark), 'plain git does run it');
});

t.test('time and output are bounded, nothing is asked, and no credential shows', async (t) => {
  const { path: cwd } = makeRepo(t, { 'a.txt': 'x'.repeat(5000) }, { remote: false });
  const server = createServer((request, response) => {
    if (request.url.startsWith('/locked')) response.writeHead(401, { 'www-authenticate': 'Basic' }).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => server.close().closeAllConnections());
  const host = `127.0.0.1:${server.address().port}`;
  await t.rejects(git(['show', 'HEAD:a.txt'], { cwd, maxBytes: 100 }), { kind: 'too-much-output' });
  await t.rejects(git(['ls-remote', `http://${host}/silent`], { cwd, timeoutMs: 200 }), { kind: 'timed-out' });
  await t.rejects(git(['status'], { cwd, signal: AbortSignal.abort() }), { kind: 'aborted' });
  await t.rejects(git(['status'], { cwd: join(cwd, 'none') }), { kind: 'not-started' });
  const asked = await git(['ls-remote', `http://hunter22@${host}/locked`], { cwd }).catch((error) => error);
  t.match(asked.message, /prompts disabled/);
  t.notMatch(asked.message, 'hunter22');
  await t.rejects(git(['show', 'sesame'], { cwd, secrets: ['sesame'] }), /'\[redacted\]'/);
});

t.test('a diff is laid out with line numbers on both sides', (t) => {
  const repo = makeRepo(t, { 'a b.js': 'one\r\ntwo\r\n-- three', gone: 'x\n' }, { remote: false });
  repo.commit({ 'a b.js': 'one\r\n\u202Enew\r\ntwo\r\n', gone: null, 'z.bin': '\0\x01' });
  const view = diffView(`${gitIn(repo.path, 'diff', 'HEAD~')}\n`);
  t.same(
    view.files[0].hunks[0].lines.map((line) => Object.values(line)),
    [
      ['context', 1, 1, 'one'],
      ['added', null, 2, '<U+202E>new'],
      ['context', 2, 3, 'two'],
      ['removed', 3, null, '-- three'],
    ],
  );
  t.same(
    view.files.map(({ oldPath, newPath, binary }) => [oldPath, newPath, binary]),
    [
      ['a b.js', 'a b.js', false],
      ['gone', null, false],
      [null, 'z.bin', true],
    ],
  );
  t.match(view, { added: 1, removed: 2, files: [{}, { hunks: [{ header: '@@ -1,1 +0,0 @@' }] }] });
  t.same(diffView('').files, []);
  t.end();
});
