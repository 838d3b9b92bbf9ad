import { join } from 'node:path';
import t from 'tap';
import { folder, load, refuses, target, top, write } from '../../config/files.js';

const targetOf = (yaml, env) => load(`targets:\n  a: ${yaml}`, env).settings.targets.get('a');
const boxes = (yaml) => `${target(yaml)}\n  box: { docker: { container: box } }\n  "w-*":`;
const declare = (yaml) => target(`docker: { container: a, declare: { image: a, ${yaml} } }`);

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

refuses('docker', [
  ...['ssh://a', 'tcp://a', 'tcp://2375', 'tcp://a:0', 'a:2375', 'unix://'].map((socket) => [
    top(`docker: { socket: "${socket}" }`),
    /expected a path, unix:\/\/PATH or tcp:\/\/HOST:PORT/,
  ]),
  [top('docker: { tls: true }'), /applies only when socket is tcp/],
  [top('docker: { socket: "tcp://a:1", tls: { key: remedyd.yaml } }'), /cert and key must be given together/],
  [top('docker: { allow: [exec] }'), /expected one of restart/],
  [target('docker: {}'), /exactly one of container, compose and label/],
  [target('docker: { container: a, label: b }'), /exactly one of container, compose and label/],
  [target('docker: { container: a/../b }'), /expected a container's name/],
  [target('docker: { compose: { project: p } }'), /service: is required/],
  [target('docker: { compose: { project: p, service: s }, declare: { image: a } }'), /declare: cannot be combined/],
  [declare('memory: 1MiB'), /at least 6MiB/],
  [declare('workdir: srv'), /an absolute path/],
  [declare('devices: fuse'), /expected \/on\/host/],
  [boxes('shed: { stop: box }'), /no process to stop/],
  [boxes('shed: { limit: { b: 1 } }'), /limit is for containers/],
  [boxes('shed: { limit: { box: 0 } }'), /expected a number from 0.01/],
  [boxes('shed: { limit: { bxo: 1 } }'), /limit.bxo: "bxo" is not a target/],
  [boxes('shed: { pause: box, limit: { box: 1 } }'), /both pause and limit/],
  [boxes('docker: { container: box }, shed: { pause: box }'), /shares its container with "a"$/],
  [
    `${boxes('dependsOn: twin, shed: { pause: box }')}\n  twin: { docker: { container: box } }`,
    /shares its container with "twin", which "a" depends on/,
  ],
]);
