import t from 'tap';
import { folder, load, write } from './files.js';

write('', 'own.mjs');
const actuators = 'actuators: { one: { module: own.mjs }, two: { module: own.mjs, timeout: 5s } }';
const targetOf = (yaml, env) => load(`${actuators}\ntargets:\n  a: ${yaml}`, env).settings.targets.get('a');
const rung = (actuator, actions, timeoutMs, more) => ({ actuator, actions, gates: {}, sheds: [], timeoutMs, ...more });
const ALL = ['restart', 'shed', 'redeploy'];
const CUSTOM = { queries: ['logs', 'compare'], observer: 'fallback', basis: null };

t.test('the ladder goes by privilege, whatever the order in the file', async (t) => {
  const { rungs } = targetOf(`
    docker: { container: a }
    custom: { two: , one: }
    exec: { redeploy: x, status: x }
    controller: { name: boss }
    process: { command: x }`);
  t.strictSame(rungs, [
    rung('process', ['restart', 'redeploy'], 70_000, { queries: ['compare'] }),
    rung('controller', ALL, 32_000),
    rung('exec', ['redeploy'], 62_000, { observer: 'fallback' }),
    rung('two', ALL, 5000, CUSTOM),
    rung('one', ALL, 60_000, CUSTOM),
    rung('docker', ['restart'], 900_000, { gates: { restart: 'set docker.enabled to true' } }),
  ]);
  t.strictSame(targetOf('{ exec: { status: x }, controller: { name: c, actions: [] }, pidfile: a }').rungs, [
    rung('exec', [], 62_000, { observer: 'fallback' }),
  ]);
});

t.test('each member of a shed goes to the rung that can make it yield', async (t) => {
  const { targets } = load(`
docker: { enabled: true, allow: shed }
targets:
  a: { shed: { pause: [box, both], stop: slow, limit: { other: 0.5 } } }
  both: { process: { command: x, stop: { grace: 1h } }, docker: { container: both } }
  slow: { process: { command: x, stop: { grace: 5m } } }
  box: { docker: { container: box } }
  other: { docker: { label: tier=batch } }`).settings;
  t.strictSame(targets.get('a').shed.limit, new Map([['other', 0.5]]));
  t.strictSame(targets.get('a').rungs, [
    rung('process', ['shed'], 360_000, { sheds: ['both', 'slow'] }),
    rung('docker', ['shed'], 900_000, { sheds: ['box', 'other'] }),
  ]);
});

t.test('patterns', async (t) => {
  const { settings, warnings } = load(`
nats: { url: a }
targets:
  "worker-*": { controller: { name: boss }, caps: { window: 1m }, dependsOn: db, shed: { for: 1s } }
  db: { docker: { container: db } }
  "*": { instances: { max: 5, ttl: 1m, caps: { max: 2, window: 1s } } }`);
  t.strictSame(warnings, []);
  t.strictSame([...settings.targets.keys()], ['db']);
  t.strictSame(
    [...settings.patterns.values()].map(({ pattern }) => pattern),
    [
      { name: 'worker-*', max: 1000, ttlMs: 3_600_000, caps: { max: 10, windowMs: 60_000 } },
      { name: '*', max: 5, ttlMs: 60_000, caps: { max: 2, windowMs: 1000 } },
    ],
  );
  t.strictSame(settings.patterns.get('worker-*').rungs, [rung('controller', ALL, 32_000)]);
});

t.test('secrets', async (t) => {
  const { secrets } = load(`
actuators: { one: { module: own.mjs, options: { region: eu-west-1, auth: { apiKey: in-options }, pin: 123456 } } }
targets:
  "w-*":
    exec: { restart: [ctl, --token=in-exec], env: { LICENCE: Xk29-aa71 } }
    custom: { one: { tokens: [in-list], url: "https://u:in-url@example.com", unit: web.service } }
  b:
    docker:
      container: b
      declare: { image: b, command: [--password=in-command], entrypoint: run secret=in-entry, env: { DB_PASSWORD: in-env } }
`).settings;
  const hidden = ['command', 'entry', 'env', 'exec', 'list', 'options', 'url'].map((place) => `in-${place}`);
  t.strictSame(secrets.toSorted(), ['123456', 'Xk29-aa71', ...hidden]);
});

t.test('warnings', async (t) => {
  const warningsOf = (top, yaml) =>
    load(`notify: { a: { webhook: "http://127.0.0.1/" } }\n${top}\ntargets:\n  a: { probe: { tcp: 1 }, ${yaml} }`, {
      PATH: folder,
    }).warnings;
  const four = 'process: { command: x }, exec: { restart: x }, custom: { one: }, docker: { container: a }';
  const cases = [
    ['', 'controller: { name: c }', /controller: there is no nats section/],
    ['', 'exec: { status: [absent], restart: [absent] }', /exec.status: "absent" was not found on PATH/],
    ['', 'exec: { restart: [./x], cwd: absent }', /exec.cwd: .* does not exist/],
    ['', 'docker: { compose: { project: p, service: s, file: absent } }', /compose.file\[0\]: .* does not exist/],
    ['docker: { socket: "tcp://proxy:2375" }', '', /docker.socket: plain TCP/],
    ['docker: { socket: "tcp://127.example.com:2375" }', '', /docker.socket: plain TCP/],
    [actuators, four, /restart on the docker rung is unreachable.*caps.max \(3\)/],
    [actuators, `${four}, caps: { max: 4 }, maxSteps: 3`, /docker rung is unreachable.*maxSteps \(3\)/],
  ];
  for (const [top, yaml, warning] of cases) {
    const warnings = warningsOf(top, yaml);
    t.match({ count: warnings.length, warnings }, { count: 1, warnings: [warning] }, String(warning));
  }
  for (const host of ['localhost', '127.0.0.2', '[::1]']) {
    t.strictSame(warningsOf(`docker: { socket: "tcp://${host}:1" }`, ''), [], host);
  }
  t.strictSame(warningsOf('docker: { socket: "tcp://proxy:1", tls: true }', ''), []);
});
