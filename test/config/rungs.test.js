import { join } from 'node:path';
import t from 'tap';
import { folder, load, write } from './files.js';

const module = write('', 'own.mjs');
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

t.test('a closed gate names what opens it', async (t) => {
  const gatesOf = (docker) =>
    load(`docker: ${docker}\ntargets: { a: { docker: { compose: { project: p, service: s } } } }`).settings.targets.get(
      'a',
    ).rungs[0].gates;
  t.strictSame(gatesOf('{}'), {
    restart: 'set docker.enabled to true',
    redeploy: 'set docker.enabled to true and add redeploy to docker.allow',
  });
  t.strictSame(gatesOf('{ enabled: true }'), { redeploy: 'add redeploy to docker.allow' });
  t.strictSame(gatesOf('{ enabled: true, allow: [redeploy, restart] }'), {});
});

t.test('endpoints', async (t) => {
  const pem = write('', 'a.pem');
  const forms = [
    ['socket: run/d.sock', { kind: 'socket', path: join(folder, 'run/d.sock') }],
    ['socket: "unix:///run/d.sock"', { kind: 'socket', path: '/run/d.sock' }],
    ['socket: "tcp://proxy:2375/"', { kind: 'tcp', host: 'proxy', port: 2375, tls: null }],
    ['socket: "tcp://[::1]:2376", tls: true', { kind: 'tcp', host: '::1', port: 2376, tls: {} }],
    ['socket: "tcp://a:1", tls: { ca: a.pem }', { kind: 'tcp', host: 'a', port: 1, tls: { caFile: pem } }],
  ];
  for (const [yaml, endpoint] of forms) {
    t.strictSame(load(`docker: { ${yaml} }\ntargets: {}`).settings.docker.endpoint, endpoint, yaml);
  }
});

t.test('containers', async (t) => {
  t.strictSame(targetOf('{ docker: { compose: { project: p, service: s, file: c.yaml }, timeout: 1s } }').docker, {
    selector: { kind: 'compose', project: 'p', service: 's' },
    declaration: { kind: 'compose', files: [join(folder, 'c.yaml')], service: 's' },
    timeoutMs: 1000,
  });
  const { docker } = targetOf(
    `
    docker:
      container: /db
      declare:
        { image: "db:\${V}", command: "run \${V}", entrypoint: [], env: { A: "\${V}" }, labels: { a.b: true }, user: 0,
          workdir: /srv, cpus: 1.5, memory: 512m, capAdd: NET_ADMIN, devices: "/dev/fuse:/dev/fuse:rw" }`,
    { V: '1.10' },
  );
  t.strictSame(docker.selector, { kind: 'name', name: 'db' });
  t.strictSame(docker.declaration.container, {
    image: 'db:1.10',
    command: ['/bin/sh', '-c', 'run ${V}'],
    entrypoint: [],
    env: { A: '1.10' },
    labels: { 'a.b': 'true' },
    user: '0',
    workdir: '/srv',
    cpus: 1.5,
    memoryBytes: 512 * 2 ** 20,
    privileged: false,
    capAdd: ['NET_ADMIN'],
    devices: ['/dev/fuse:/dev/fuse:rw'],
  });
});

t.test('exec', async (t) => {
  const yaml =
    '{ pidfile: a.pid, exec: { status: [ctl, "${X}"], restart: "ctl ${X}", env: { A: "${V}" }, every: 5s } }';
  const { exec, pidfile } = targetOf(yaml, { V: 'v' });
  t.equal(pidfile, join(folder, 'a.pid'));
  t.strictSame(exec, {
    commands: { status: ['ctl', '${X}'], restart: ['/bin/sh', '-c', 'ctl ${X}'] },
    cwd: folder,
    env: { A: 'v' },
    timeoutMs: 60_000,
    everyMs: 5000,
  });
});

t.test('options keep their YAML types', async (t) => {
  const yaml = '{ n: 1.5, on: true, text: "7", none: , id: 12345678901234567890, list: [1, { v: "${V}" }] }';
  const options = { n: 1.5, on: true, text: '7', none: null, id: '12345678901234567890', list: [1, { v: '8' }] };
  const { settings } = load(
    `actuators: { one: { module: own.mjs, options: ${yaml} } }\ntargets: { a: { custom: { one: ${yaml} } } }`,
    { V: '8' },
  );
  t.strictSame(settings.actuators.get('one'), { module, options, timeoutMs: 60_000 });
  t.strictSame(settings.targets.get('a').custom, new Map([['one', options]]));
  t.strictSame(structuredClone(settings), settings, 'settings are plain data');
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
