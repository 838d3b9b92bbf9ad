import { join } from 'node:path';
import t from 'tap';
import { loadSettings } from '../../dist/app/settings.js';
import { folder, problemsOf, refuses, target, top } from './files.js';

t.test('every problem at once, in the order of the file', async (t) => {
  const lines = problemsOf(`maxAge: 5m
mode: dryrun
targets:
  api:
    proces: {}
    dependsOn: [databse]
    revision: \${REV}
  database:
    backoff: [1s, 4]
`);
  t.strictSame(lines, [
    '1:1: maxAge: unknown key here; it belongs under defaults or under targets.<name>',
    '2:1: mode: expected one of act, ask, dry-run; did you mean "dry-run"?',
    '5:5: targets.api.proces: unknown key; did you mean "process"?',
    '6:17: targets.api.dependsOn[0]: "databse" is not a target; did you mean "database"?',
    '7:5: targets.api.revision: the variable REV is not set; set it, or write ${REV:-default}',
    '9:19: targets.database.backoff[1]: a duration needs a unit: ms, s, m, h or d, as in 30s',
  ]);
});

t.test('the list is bounded', async (t) => {
  const lines = problemsOf(top(Array.from({ length: 80 }, (_, n) => `key${n}: 1`).join('\n')));
  t.strictSame([lines.length, lines.at(-1)], [51, 'and 30 more']);
});

t.test('what is not a file', async (t) => {
  t.throws(() => loadSettings(folder), { message: /is a folder/, exitCode: 2 });
  t.throws(() => loadSettings(join(folder, 'absent')), { message: /absent: no such file$/, exitCode: 2 });
});

const doubling = Array.from({ length: 25 }, (_, n) => `x-${n + 1}: &n${n + 1} [*n${n}, *n${n}]`).join('\n');

refuses('files that cannot be read', [
  ['', /^is empty/],
  ['# later\n', /^is empty/],
  ['- a', /^1:1: expected keys/],
  ['#'.repeat(2 ** 20 + 1), /^is larger than 1 MiB/],
  ['targets:\n\ta: {}', /^2:1: a tab/],
  ['targets:\n  a: {}\n  a: {}', /^3:3: targets.a: duplicate key; it is already set on line 2/],
  ['targets: {}\n---\ntargets: {}', /^2:1: a second document/],
  ['targets: { a: { revision: ${A} } }', /needs quotes/],
  ['```yaml\ntargets: {}\n```', /^1:1: a Markdown code fence/],
  ['// note\n{ "targets": {} }', /^1:1: a comment starts with #/],
  ['name:\u00a0a\ntargets: {}', /^1:1: this line has a no-break space/],
  [`x-0: &n0 [a]\n${doubling}\ntargets: *n25`, /too large once its aliases are expanded/],
  ['targets: &self { a: *self }', /an alias refers to itself/],
  ['targets: &self { <<: *self }', /an alias refers to itself/],
  ['targets: *absent', /^1:10: this alias has no anchor/],
  ['targets: { <<: 1 }', /<< takes a map/],
  ['targets: { __proto__: {} }', /cannot be a key/],
  [Buffer.from('targets: {}', 'utf16le'), /not UTF-8/],
  [Buffer.from(target('revision: Zürich'), 'latin1'), /revision: is not valid UTF-8/],
]);

refuses('keys and values', [
  ['name: a', /targets: is required/],
  ['targets: { remedyd: }', /reserved/],
  ['targets: { ../up: }', /a name is up to 64/],
  [`targets: { ${'a'.repeat(65)}: }`, /a name is up to 64/],
  [top('version: 2'), /version: expected 1$/],
  [top('name: a.b'), /name: expected up to 64/],
  [top('listen: 65536'), /port must be from 0/],
  [top('listen: localhost'), /listen: expected host:port/],
  [target('command: x'), /belongs under targets.a.process or under targets.a.docker.declare or under targets.a.job\b/],
  [target('caps: { max: 100001 }'), /caps.max: expected a whole number from 1 to 100000/],
  [target('maxAge: -1s'), /must not be negative/],
  [target('maxAge: 0s'), /must be at least 1ms/],
  [target('maxAge: 25d'), /must be at most 24d20h/],
  [target('maxAge: 5 fortnights'), /expected a duration/],
  [target('backoff: []'), /needs at least one duration/],
  [target('tries: "${N}"'), /the variable N is not set/],
  [target('revision: "${A-b}"'), /expected \$\{NAME\} or/],
  [target('process: {}'), /process.command: is required/],
  [target('process: { command: [] }'), /must start with an executable/],
  [target('process: { command: "a\\0" }'), /NUL/],
  [target('process: { command: x, env: { A: } }'), /env.A: has no value/],
  [target('process: { command: x, stop: { signal: term } }'), /did you mean "SIGTERM"/],
  [target('process: { command: x, logs: { maxSize: 10 } }'), /give a unit/],
  [target('probe: {}'), /exactly one of http, tcp and exec/],
  [target('probe: { tcp: 1, exec: x }'), /exactly one of http, tcp and exec/],
  [target('probe: { tcp: 0 }'), /port must be from 1/],
  [target('probe: { http: "localhost:80/health" }'), /starts with http/],
  [target('files: [{ path: a, from: ./a }]'), /path and from are the same/],
  [target('files: [{ path: a, from: b }, { path: a, from: c }]'), /files\[1\]: an earlier entry/],
]);

refuses('routes', [
  [target('routes: { contention: [shed, restart] }'), /restart cannot be routed for contention/],
  [top('defaults: { routes: { external-load: redeploy } }'), /redeploy cannot be routed for external-load/],
  [target('routes: { ambiguous: [shed] }'), /must be \[page\] or \[\]/],
  [target('routes: { crash: [page, restart] }'), /must come last/],
  [target('routes: { crash: [] }'), /must not be empty/],
  [target('routes: { config_drift: page }'), /did you mean "config-drift"/],
]);

refuses('relations between targets', [
  ['targets: { a: { dependsOn: b }, b: { dependsOn: c }, c: { dependsOn: a } }', /cycle: a -> b -> c -> a$/],
  [target('dependsOn: constructor'), /"constructor" is not a target/],
  [target('shed: { stop: wached }'), /did you mean "watched"/],
  [target('shed: { pause: a }'), /cannot shed itself/],
  [target('shed: { pause: watched }'), /it has no process/],
  [target('shed: { pause: b, stop: b }'), /both pause and stop/],
  [
    'targets: { a: { dependsOn: b, shed: { pause: c } }, b: { dependsOn: c }, c: { process: { command: x } } }',
    /"c" cannot be shed, because "a" depends on it/,
  ],
  ['targets: { a: { shed: { pause: b } }, b: { process: { command: x, cdw: y } } }', /did you mean "cwd"/],
]);

const boxes = (yaml) => `${target(yaml)}\n  box: { docker: { container: box } }\n  "w-*":`;

refuses('pidfiles', [[target('pidfile: a, process: { command: x }'), /pidfile: cannot be combined with process/]]);

refuses('patterns', [
  ...[
    'process: { command: x }',
    'docker: { container: a }',
    'pidfile: a',
    'probe: { tcp: 1 }',
    'files: [{ path: a, from: b }]',
    'exec: { status: x, every: 1s }',
    'shed: { pause: b }',
    'shed: { limit: { b: 1 } }',
  ].map((yaml) => [`targets: { "w-*": { ${yaml} } }`, /cannot be set on a pattern/]),
  ['targets: { "w/*": }', /a name is up to 64/],
  ['targets: { "w-*": { dependsOn: db } }', /"db" is not a target/],
  [boxes('dependsOn: "w-*"'), /is a pattern/],
  [boxes('shed: { pause: "w-*" }'), /is a pattern/],
  [boxes('dependsOn: w-1234'), /is only an instance of a pattern/],
  [target('instances: { max: 1 }'), /is only for a pattern/],
]);

const nats = (yaml) => top(`nats: { url: a, ${yaml} }`);
const channel = (yaml) => top(`notify: { a: { webhook: "http://127.0.0.1/", ${yaml} } }`);

refuses('channels', [
  [top('nats: { url: "http://a" }'), /expected nats:/],
  [nats('token: a, user: b'), /either token or user/],
  [nats('password: a'), /user: is required with a password/],
  [nats('user: a, password: b, pass: c'), /give only one/],
  [nats('creds: absent'), /nats.creds: .*absent" does not exist/],
  [nats('tls: { ca: absent }'), /nats.tls.ca: .*does not exist/],
  [nats('tls: { cert: remedyd.yaml }'), /cert and key must be given together/],
  ...['a..b', 'a b', 'a.>.b', 'a*'].map((subject) => [nats(`subject: "${subject}"`), /not a valid subject/]),
  ...['>', 'remedyd.>', 'remedyd.*.main', '*.act.x', '_INBOX.>'].map((subject) => [
    nats(`subject: "${subject}"`),
    /would capture/,
  ]),
  [top('notify: { a: { webhook: "ftp://a" } }'), /starts with http/],
  [channel('headers: { "X Y": a }'), /not a valid header name/],
  [channel('headers: { Content-Length: 1 }'), /sets this header itself/],
  [channel('headers: { X: "a\\nb" }'), /cannot be sent/],
]);

t.test('no message shows a secret', async (t) => {
  const files = [
    top('notify: { a: { webhook: hunter2 } }'),
    channel('headers: { X: "hunter2\\na" }'),
    top('nats: { url: "ftp://u:hunter2@a" }'),
    nats('token:hunter2'),
    nats('token: *hunter2'),
    nats('token: !hunter2 '),
    nats('token: "\\hunter2"'),
    nats('creds: "${S}"'),
    nats('creds: "-----BEGIN hunter2"'),
    top('mode: ${S}'),
    target('dependsOn: "${S}"'),
    target('process: { command: x, env: { TOKEN=hunter2 } }'),
  ];
  for (const content of files) {
    const message = problemsOf(content, { S: 'hunter2' }).join('\n');
    t.ok(message !== '' && !message.includes('hunter2'), message);
  }
});
