import { deepEqual, equal, ok } from 'node:assert/strict';
import { join } from 'node:path';
import fc from 'fast-check';
import { stringify } from 'yaml';
import { ConfigError } from '../../dist/config/problems.js';
import { loadSettings } from '../../dist/app/settings.js';
import { decode } from '../../dist/config/read-text.js';
import { destructionIn } from '../../dist/features/skills/policy/backstop.js';
import { fillVariables } from '../../dist/config/variables.js';
import { listenAddress } from '../../dist/config/schema/network.js';
import { credentialsIn } from '../../dist/contracts/secrets.js';
import { between, damaged, folderWith, holds, isPrintable, json, oneOf, soup, spelt, word } from './rig.js';

const dollars = soup('$', '${', '}', ':-', 'A', 'constructor', '$${', '$&');

holds('escaped text is left as it is, and what is filled in is not read again', [dollars, dollars], (text, value) => {
  const escaped = text.replaceAll('${', () => '$${');
  const filled = fillVariables(`${escaped} \${A} \${B:-x}`, { A: value, B: '' });
  deepEqual([filled.text, filled.faults], [`${text} ${value} x`, []]);
});

holds('a reference is filled in or is a fault, never passed on', [dollars], (text) => {
  const { faults, text: filled } = fillVariables(text, { A: 'a' });
  // A default may end in the dollar sign of a brace that follows it.
  ok(faults.length > 0 || /\$\$\{|\$\}|\}\{/.test(text) || !filled.includes('${'));
});

const host = fc.oneof(fc.ipV4(), fc.ipV6(), fc.domain());
holds('an address gives back its host and port', [host, between(0, 70_000)], (name, port) => {
  const { data } = listenAddress.safeParse(`${name.includes(':') ? `[${name}]` : name}:${port}`);
  deepEqual(data, port <= 65_535 ? { host: name, port } : undefined);
});

holds('any other is refused, or has a host and a port', [soup('[', ']', ':', '::1', '80', '.')], (text) => {
  const { data } = listenAddress.safeParse(text);
  ok(!data || (/^[\w.:%-]+$/.test(data.host) && data.port <= 65_535));
});

holds(
  'a file reads the same in each encoding and line ending',
  [fc.array(fc.string({ unit: 'grapheme' }))],
  (lines) => {
    const text = `\ufeff${lines.join('\r\n')}`;
    for (const bytes of [Buffer.from(text), Buffer.from(text, 'utf16le'), Buffer.from(text, 'utf16le').swap16()])
      equal(decode(bytes), lines.join('\n'));
  },
);

const load = (text) => loadSettings(join(folderWith({ 'remedyd.yaml': text }), 'remedyd.yaml'), {}).settings;
const value = spelt(['1', '0', '.', 'e', 'no', 'null', '~', ' ', '#', ': ', '"', '\n', 'é', '*', '-'], 1, 4);

holds(
  'text in a configuration arrives as it was written, in YAML or JSON',
  [value, oneOf(stringify, JSON.stringify)],
  (text, write) => {
    const settings = load(write({ targets: { api: { process: { command: ['sh', text], env: { A: text } } } } }));
    const { argv, env } = settings.targets.get('api').process;
    deepEqual([argv[1], env.A], [text, text]);
  },
  50,
);

const SAMPLE = {
  listen: '127.0.0.1:0',
  nats: { url: 'nats://127.0.0.1:4222' },
  notify: { oncall: { webhook: 'http://127.0.0.1:9/page' } },
  defaults: { caps: { max: 3, window: '10m' }, backoff: ['1s'] },
  targets: {
    api: { process: { command: ['sh'], env: { A: 'b' } }, probe: { tcp: 80 }, shed: { pause: ['batch'] } },
    batch: { process: { command: 'true' }, dependsOn: ['db'] },
    db: { exec: { restart: ['true'] } },
    backup: { job: { schedule: '0 3 * * *', command: 'true' } },
  },
  alerts: [{ match: { alertname: 'A' }, target: 'api', class: 'crash' }],
};
const pathsIn = (node) =>
  Object.entries(node instanceof Object ? node : {}).flatMap(([key, inner]) => [
    [key],
    ...pathsIn(inner).map((path) => [key, ...path]),
  ]);
const mistyped = fc.tuple(oneOf(...pathsIn(SAMPLE)), fc.oneof(json, dollars)).map(([path, put]) => {
  const copy = structuredClone(SAMPLE);
  path.slice(0, -1).reduce((node, key) => node[key], copy)[path.at(-1)] = put;
  return JSON.stringify(copy);
});
const garbled = damaged(fc.constant(stringify(SAMPLE)), soup('&a ', '*a', '<<: ', '!!', '- ', '? ', '[', '{', '---\n'));

holds(
  'a damaged configuration loads, or is refused in printable lines',
  [fc.oneof(mistyped, garbled)],
  (text) => {
    try {
      load(text);
    } catch (error) {
      if (!(error instanceof ConfigError)) throw error;
      const lines = error.message.split('\n');
      ok(
        lines.length <= 51 && lines.every((line) => isPrintable(line) && line.includes('remedyd.yaml')),
        error.message,
      );
    }
  },
  80,
);

const DESTRUCTIVE = ['rm -rf /srv', 'git push --force', 'find . -delete', 'docker volume prune', 'mkfs.ext4 /dev/sda'];
const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
const WRAPPERS = [
  (line) => `sudo ${line}`,
  (line) => `sh -c ${quoted(line)}`,
  (line) => `ssh host ${JSON.stringify(line)}`,
  (line) => `cd /tmp&&${line};true`,
  (line) => `echo $(${line})`,
  (line) => `(${line}) | cat`,
  (line) => `/usr/bin/env A=1 ${line}`,
];
const wrapped = (line) =>
  fc
    .tuple(line, fc.array(oneOf(...WRAPPERS), { maxLength: 4 }))
    .map(([inner, wrappers]) => ['sh', '-c', wrappers.reduce((text, wrap) => wrap(text), inner)]);

holds('a destructive command is known inside any wrapping', [wrapped(oneOf(...DESTRUCTIVE))], (argv) => {
  ok(destructionIn(argv));
});

const harmless = fc.tuple(oneOf('rm -f', 'git push origin', 'ls -R', 'find'), word).map(([a, b]) => `${a} ./${b}.log`);
holds('and no wrapping makes a harmless one so', [wrapped(harmless)], (argv) => equal(destructionIn(argv), null));

holds('a password is found in a URL or a connection string', [spelt('a1/@:%;é?#=', 4, 12), word], (password, user) => {
  fc.pre(!/^\d+$/.test(password));
  ok(credentialsIn(`postgres://${user}:${encodeURIComponent(password)}@db:5432/app`).includes(password));
  ok(credentialsIn(`Server=db;User=${user};Password="${password}";`).includes(password));
});
