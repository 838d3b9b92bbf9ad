import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { readInvestigation, writeInvestigation } from '../../../dist/repair/investigation/archive.js';
import { generationDrafts, numbered } from '../../../dist/repair/investigation/evidence.js';
import { excerpt } from '../../../dist/repair/investigation/log-excerpt.js';
import { recommend } from '../../../dist/repair/investigation/remedy.js';
import { applyRules } from '../../../dist/repair/investigation/rules.js';
import { scrub } from '../../../dist/repair/investigation/scrub.js';
import { readSources } from '../../../dist/repair/investigation/source.js';
import { tracesIn, unfold } from '../../../dist/repair/investigation/stack.js';
import { DAY_MS, pick, turnOf } from '../../../dist/repair/investigation/daily-limit.js';

const exit = (text, more) => ({ kind: 'exit', title: 'exit', lines: text.split('\n'), signal: null, ...more });
const find = (...drafts) =>
  applyRules({
    class: 'crash',
    exhibits: numbered(drafts),
    ownPort: 8080,
    dependencyPorts: new Map([[7000, 'queue']]),
  });

await t.test('each rule knows its cause as common runtimes print it', async (t) => {
  const cases = [
    ['port-taken', 'Port 8080', 'Error: listen EADDRINUSE: address already in use :::8080'],
    ['port-taken', 'Port 8080', 'listen tcp :8080: bind: address already in use'],
    ['port-taken', 'Port 80 ', 'nginx: [emerg] bind() to 0.0.0.0:80 failed (98: Address already in use)'],
    ['port-taken', 'The port', 'OSError: [Errno 98] Address already in use'],
    ['missing-module', 'pg', "Error [ERR_MODULE_NOT_FOUND]: Cannot find package 'pg' imported from /app/a.js"],
    ['missing-module', 'flask', "ModuleNotFoundError: No module named 'flask'"],
    ['missing-variable', 'DB_URL', 'Error: DB_URL is not set'],
    ['missing-variable', 'REGION', 'Missing required environment variable: REGION'],
    ['missing-variable', 'DB_URL', 'run.sh: line 3: DB_URL: unbound variable'],
    ['missing-variable', 'DB_URL', '    url = os.environ["DB_URL"]\nKeyError: \'DB_URL\''],
    ['out-of-memory', 'memory', 'FATAL ERROR: Reached heap limit Allocation failed - JavaScript heap out of memory'],
    ['out-of-memory', 'memory', 'java.lang.OutOfMemoryError: Java heap space'],
    ['disk-full', 'full', 'Error: ENOSPC: no space left on device, write'],
    ['dependency-refused', '127.0.0.1:5432', "Error: connect ECONNREFUSED 127.0.0.1:5432\n  code: 'ECONNREFUSED',"],
    ['dependency-refused', 'queue (10.0.0.2:7000)', 'dial tcp 10.0.0.2:7000: connect: connection refused'],
  ];
  for (const [kind, summary, output] of cases)
    t.match(find(exit(output)), { length: 1, 0: { kind, summary, cites: ['E1'] } }, output);
});

await t.test('what only looks like a cause is none', async (t) => {
  const refused = 'connect ECONNREFUSED 127.0.0.1:9999';
  for (const draft of [
    exit("KeyError: 'USER_ID'"),
    exit('ReferenceError: MAX_SIZE is not defined'),
    exit('Error: ENOSPC: System limit for number of file watchers reached'),
    exit('connect ECONNREFUSED 127.0.0.1:8080'),
    exit(refused, { signal: 'SIGKILL' }),
    exit(refused, { kind: 'probe' }),
    exit(refused, { kind: 'diagnosis' }),
    exit(refused, { kind: 'commits' }),
  ])
    t.strictSame(find(draft), [], `${draft.kind}: ${draft.lines[0]}`);
});

await t.test('real crashes of Node.js', async (t) => {
  const dir = t.testdir({
    'bug.mjs':
      "console.error('connect ECONNREFUSED 127.0.0.1:6379');\nconst total = (order) => order.items.length;\ntotal({});\n",
    'needs.cjs': "require('no-such-module');\n",
  });
  const investigate = async (file) => {
    const output = exit(spawnSync(process.execPath, [file], { cwd: dir, encoding: 'utf8', env: {} }).stderr);
    const sources = await readSources([output.lines], { roots: [dir], excluded: [], remote: false });
    return { sources, findings: find(output, ...sources) };
  };
  const bug = await investigate('bug.mjs');
  t.match(bug.findings, [
    { kind: 'code-exception', summary: /bug\.mjs:2: TypeError: Cannot read/, cites: ['E1', 'E2'] },
    { kind: 'dependency-refused' },
  ]);
  t.ok(bug.sources[0].lines.includes('> 2: const total = (order) => order.items.length;'));
  t.strictSame(
    (await investigate('needs.cjs')).findings.map(({ kind }) => kind),
    ['missing-module'],
  );
});

await t.test('traces of other shapes', async (t) => {
  const python = [
    'Traceback (most recent call last):',
    '  File "/a/main.py", line 9, in <module>',
    '  File "/a/sum.py", line 2, in f',
    'ZeroDivisionError: division by zero',
  ];
  t.match(tracesIn(python)[0], {
    headline: /^ZeroDivisionError/,
    frames: [{ file: '/a/sum.py', line: 2 }, { file: '/a/main.py' }],
  });
  t.match(tracesIn(['panic: runtime error: index out of range', 'main.f()', '\t/a/main.go:12 +0x1d'])[0].frames, [
    { file: '/a/main.go', line: 12 },
  ]);
  const json = JSON.stringify({
    level: 50,
    err: { stack: 'TypeError: no\n    at f (/my app/a.js:3:1)' },
    msg: 'failed',
  });
  t.match(tracesIn(unfold(json))[0], { headline: 'TypeError: no', frames: [{ file: '/my app/a.js', line: 3 }] });
});

await t.test("only the target's own source is read", async (t) => {
  const code = 'one\ntwo\n';
  const dir = t.testdir({
    'outside.js': code,
    'app-old': { 'a.js': code },
    app: {
      src: { 'a.js': code },
      '.env': code,
      '.hidden': { 'a.js': code },
      'secrets.js': code,
      'id.pem': code,
      node_modules: { 'a.js': code },
      state: { 'a.js': code },
    },
  });
  const app = join(dir, 'app');
  symlinkSync(join(dir, 'outside.js'), join(app, 'link.js'));
  symlinkSync(join(dir, 'app-old'), join(app, 'linked'));
  symlinkSync(join(app, '.env'), join(app, 'plain.js'));
  execFileSync('mkfifo', [join(app, 'pipe.js')]);
  const read = async (path, remote = false) => {
    const drafts = await readSources([['Error: x', `    at f (${path}:1:1)`]], {
      roots: [app],
      excluded: [join(app, 'state')],
      remote,
    });
    return drafts.map(({ frame }) => frame.place);
  };
  t.strictSame(await read(`${app}/src/a.js`), ['src/a.js:1']);
  t.strictSame(await read('/usr/src/app/src/a.js', true), ['src/a.js:1'], "a container's path is found by its ending");
  t.strictSame(await read('/usr/src/app/node_modules/lib/src/a.js', true), []);
  const excluded = [
    '../outside.js',
    '../app-old/a.js',
    'link.js',
    'linked/a.js',
    'plain.js',
    '.env',
    '.hidden/a.js',
    'secrets.js',
    'id.pem',
    'node_modules/a.js',
    'state/a.js',
    'pipe.js',
  ];
  for (const name of excluded) t.strictSame(await read(`${app}/${name}`), [], name);
});

await t.test('credentials written into code are masked', async (t) => {
  const value = 'hunter2hunter2';
  for (const line of [
    `const password = '${value}';`,
    `API_KEY: str = "${value}"`,
    `token = env.TOKEN ?? "${value}"`,
    `use("sk-${value}${value}")`,
    `Cookie: id=${value}`,
  ])
    t.notMatch(scrub(line), value, line);
  t.equal(scrub('const token = readToken(request);'), 'const token = readToken(request);');
});

await t.test("a log excerpt holds the last trace, and not another incident's lines", async (t) => {
  const noise = Array.from({ length: 100 }, (_, at) => `GET /${at}`);
  const lines = excerpt([...noise, 'TypeError: new', ...noise], []);
  t.strictSame([lines.length, lines.includes('TypeError: new')], [60, true]);
  t.strictSame(excerpt(['up', 'Error: old', 'up', 'Error: new'], ['up', 'Error: old']), ['up', 'Error: new']);
});

await t.test('an incident began with a generation only if that one is new, and was not the remedy', async (t) => {
  const incident = {
    id: '1',
    target: 'api',
    state: 'escalated',
    openedAt: '2026-01-02T12:00:00Z',
    attempts: [],
    reports: 1,
  };
  const old = { id: 'old', revision: null, verifiedAt: '2026-01-01T00:00:00Z' };
  const drafts = (verifiedAt, more) =>
    generationDrafts(
      { ...incident, ...more },
      { generations: [{ id: 'new', revision: 'v2', verifiedAt, running: true, declared: true }, old] },
    );
  t.match(drafts(null)[0].shows.summary, 'generation new (revision v2)');
  t.ok(drafts('2026-01-02T11:50:00Z')[0].shows);
  t.notOk(drafts('2026-01-02T09:00:00Z')[0].shows);
  t.notOk(drafts(null, { attempts: [{ action: 'redeploy' }] })[0].shows);
  const findings = find(exit("Cannot find module 'pg'"), ...drafts(null));
  t.match(recommend(incident, findings, true), { kind: 'rollback', next: 'rollback api' });
  t.match(recommend(incident, findings, false), { kind: 'configure' });
});

await t.test('turns', async (t) => {
  const [settled, unsettled, asked] = [
    { id: 's', actor: null, dueAt: 1, settled: true },
    { id: 'u', actor: null, dueAt: 2, settled: false },
    { id: 'a', actor: 'cli', dueAt: 3, settled: true },
  ];
  const spent = (count) => ({ perDay: 8, starts: Array.from({ length: count }, (_, at) => at) });
  t.equal(pick([settled, unsettled, asked], spent(0), 10), asked);
  t.equal(pick([settled, unsettled], spent(0), 10), unsettled);
  t.equal(pick([settled], spent(3), 10), settled);
  t.strictSame(turnOf(settled, spent(4), 10), { at: DAY_MS, reason: 'kept-for-unsettled' });
  t.equal(pick([unsettled], spent(7), 10), unsettled);
  t.strictSame(turnOf(unsettled, spent(8), 10), { at: DAY_MS, reason: 'daily-limit' });
  t.equal(pick([unsettled], spent(8), DAY_MS), unsettled);
  t.equal(pick([unsettled, asked], spent(8), 10), asked);
});

await t.test('the archive is bounded and private, and survives damage', async (t) => {
  const dir = join(t.testdir(), 'state');
  mkdirSync(dir);
  for (const incident of ['1', '2', '9', '10']) await writeInvestigation(dir, { incident }, new Set(['1']), 2);
  t.strictSame(readdirSync(join(dir, 'investigations')).sort(), ['1.json', '10.json', '9.json']);
  t.equal(statSync(join(dir, 'investigations/9.json')).mode & 0o777, 0o600);
  t.strictSame(await readInvestigation(dir, '9'), { incident: '9' });
  writeFileSync(join(dir, 'investigations/9.json'), '{"v":1,');
  t.equal(await readInvestigation(dir, '9'), null);
});
