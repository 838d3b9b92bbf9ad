import { deepEqual, equal, ok } from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { Readable } from 'node:stream';
import fc from 'fast-check';
import { addressOf, loadClient } from '../../dist/rungs/docker/client.js';
import { readEvents } from '../../dist/rungs/docker/events.js';
import { tailOf } from '../../dist/rungs/docker/logs.js';
import { parseEnvFile, parseRawEnvFile } from '../../dist/rungs/docker/redeploy/compose/env-file.js';
import { Field } from '../../dist/rungs/docker/redeploy/compose/field.js';
import { interpolate, Unreadable } from '../../dist/rungs/docker/redeploy/compose/interpolate.js';
import { splitWords } from '../../dist/rungs/docker/redeploy/compose/words.js';
import { dockerSchema } from '../../dist/rungs/docker/schema.js';
import { between, cuts, cutUp, holds, json, oneOf, soup, spelt, unlessRefused, word } from './rig.js';

const ENV = new Map([
  ['SET', 'a$b'],
  ['EMPTY', ''],
]);
const lookup = (name) => ENV.get(name);
const syntax = soup('$', '${', '}', '{', ':-', '+', '?', 'SET', 'A', '=', '#', ' #', '\n', '"', "'", '\\', 'export ');

const { template } = fc.letrec((tie) => ({
  template: fc.array(tie('piece'), { maxLength: 3 }).map((pieces) => pieces.join('')),
  piece: fc.oneof(
    { maxDepth: 3 },
    oneOf('x', '/', '$SET.', '${SET}', '${EMPTY}'),
    fc
      .tuple(oneOf('SET', 'EMPTY', 'UNSET'), oneOf('-', ':-', '+', ':+'), tie('template'))
      .map((parts) => `\${${parts.join('')}}`),
  ),
}));

holds(
  'Compose variables expand as they do in a shell',
  [fc.array(template, { minLength: 10, maxLength: 10 })],
  (templates) => {
    const script = `printf '%s\\n' ${templates.map((each) => `"${each}"`).join(' ')}`;
    const printed = execFileSync('/bin/sh', ['-c', script], { env: Object.fromEntries(ENV), encoding: 'utf8' });
    equal(templates.map((each) => `${interpolate(each, lookup)}\n`).join(''), printed);
  },
  20,
);

holds('doubled dollar signs give back any text', [syntax], (text) => {
  equal(interpolate(text.split('$').join('$$'), lookup), text);
});

function valuesIn(text, parse = (into) => parseEnvFile(text, '.env', lookup, into)) {
  const variables = new Map();
  parse(variables);
  return new Map([...variables].map(([name, compute]) => [name, compute()]));
}

const doubleQuoted = (text) => `"${text.replace(/["\\$]/g, '\\$&').replaceAll('\r', '\\r')}"`;
const entry = fc.oneof(
  syntax.map((text) => [text, doubleQuoted(text)]),
  spelt('a $#"\n', 0).map((text) => [text, `'${text}'`]),
  spelt('a#=/:', 0).map((text) => [`x${text}`, `x${text}`]),
);
const lines = fc.array(fc.tuple(oneOf('', 'export ', '\n# note\n'), word, entry, oneOf('', ' ', ' # note')));

holds('an env file gives back its values, however they are quoted', [lines], (entries) => {
  const text = entries.map(([lead, name, [, written], tail]) => `${lead}${name}=${written}${tail}`).join('\n');
  deepEqual(valuesIn(text), new Map(entries.map(([, name, [value]]) => [name, value])));
});

holds('and a raw one takes them as they stand', [word, syntax], (name, text) => {
  const value = text.replaceAll('\n', '');
  equal(valuesIn('', (into) => parseRawEnvFile(`${name}=${value}\n`, lookup, into)).get(name), value);
});

const QUOTINGS = [
  (text) => `'${text.replaceAll("'", "'\\''")}'`,
  (text) => `"${text.replace(/["\\]/g, '\\$&')}"`,
  (text) => text.replace(/[^]/g, '\\$&') || "''",
];
holds('quoted words split back into themselves', [fc.array(fc.tuple(syntax, oneOf(...QUOTINGS)))], (words) => {
  deepEqual(
    splitWords(words.map(([text, quote]) => quote(text)).join(' \t')),
    words.map(([text]) => text),
  );
});

holds(
  'whatever Compose cannot read is refused by name',
  [syntax],
  (text) => {
    const readers = [() => interpolate(text, lookup), () => splitWords(text), () => valuesIn(`A=${text}`)];
    for (const read of readers) unlessRefused(Unreadable, read);
  },
  400,
);

const streamOf = (bytes, places) => Readable.from(cutUp(bytes, places), { objectMode: false });
const event = fc.record({ action: oneOf('die', 'start'), id: word, name: fc.string({ unit: 'grapheme' }) });

holds(
  'events are the same however the stream is cut',
  [fc.array(fc.tuple(event, json)), cuts],
  async (sent, places) => {
    const text = sent.map(([{ action, id, name }, noise]) => {
      const raw = { Action: `${action}: more`, Actor: { ID: id, Attributes: { name } }, timeNano: 1e6 };
      return `${JSON.stringify(noise)}\n{"torn\n${JSON.stringify(raw)}\n`;
    });
    const heard = [];
    await readEvents(streamOf(Buffer.from(text.join('')), places), (each) => heard.push(each));
    deepEqual(
      heard,
      sent.map(([{ action, id, name }]) => ({ action, id, atMs: 1, attributes: { name } })),
    );
  },
);

function frameOf(payload, at) {
  const header = Buffer.from([1 + (at % 2), 0, 0, 0, 0, 0, 0, 0]);
  header.writeUInt32BE(payload.length, 4);
  return Buffer.concat([header, payload]);
}

// Only the real client's splitting of frames is used: a socket would join the pieces again, so nothing is dialled.
const client = await loadClient({ kind: 'socket', path: '' });
const logLine = fc.oneof(spelt('aé😀\x01 ', 1, 20), fc.constant('x'.repeat(30_000)));

holds(
  "a container's log ends in the same whole lines however it is framed and cut",
  [fc.array(logLine, { maxLength: 50 }), cuts, cuts, fc.boolean()],
  async (written, frames, places, tty) => {
    const { signal } = new AbortController();
    const text = Buffer.from(written.map((line) => `${line}\n`).join(''));
    const docker = client(null, signal);
    const bytes = tty ? text : Buffer.concat(cutUp(text, frames).map(frameOf));
    docker.modem.dial = (_, answer) => answer(null, streamOf(bytes, places));
    const engine = { call: (_, work) => work(docker) };
    const tail = await tailOf(engine, { Id: 'a', Name: '/a', Config: { Tty: tty } }, { timeoutMs: 1, signal });
    deepEqual(tail, written.slice(written.length - tail.length));
    ok(text.length < 65_536 ? tail.length === Math.min(40, written.length) : tail.join('\n').length <= 65_536);
  },
  80,
);

holds(
  'a size in a Compose file counts in 1024s',
  [fc.nat(9999), fc.nat(3), oneOf('', 'b', 'B')],
  (count, power, tail) => {
    const written = `${count}${['', 'k', 'M', 'g'][power]}${tail}`;
    equal(new Field(written, 'compose.yaml', lookup).bytes(), count * 1024 ** power);
  },
);

const socketOf = (socket) => dockerSchema.safeParse({ socket }).data?.socket;
const engineHost = fc.oneof(fc.ipV4(), fc.ipV6(), fc.domain());

holds(
  "the engine's address reads back as it is shown",
  [engineHost, between(0, 70_000), oneOf('', '/')],
  (host, port, tail) => {
    const shown = addressOf({ kind: 'tcp', host, port });
    deepEqual(socketOf(shown + tail), port >= 1 && port <= 65_535 ? { host, port } : undefined);
    equal(socketOf(shown.replace('tcp://', '')), undefined);
  },
);

holds(
  "a socket's path is the same with and without unix://",
  [fc.array(spelt('ab1.-_ é'), { minLength: 1 })],
  (names) => {
    const path = `/${names.join('/')}.sock`;
    deepEqual([socketOf(path), socketOf(`unix://${path}`)], [path, path]);
  },
);

const scheme = oneOf(
  '',
  'unix://',
  'tcp://',
  'TCP://',
  'tcp:/',
  'unix:',
  'ssh://',
  'http+unix://',
  'npipe://',
  'fd://',
);
const place = soup('/', ':', '[', ']', '::1', 'fe80::1%eth0', '.', 'host', '999', '@', '?');

holds(
  'any other address is refused, or is a path or a host that could be dialled',
  [scheme, fc.oneof(place, oneOf('[fe80::1%eth0]', '1.2.3.999', 'a.1')), oneOf('', ':2375')],
  (start, middle, end) => {
    const socket = socketOf(start + middle + end);
    if (typeof socket === 'string') ok(!/\p{Cc}|^[a-z][a-z+]*:\//iu.test(socket), 'a mistyped URL is no path');
    else if (socket)
      ok(start === 'tcp://' && URL.canParse(addressOf({ kind: 'tcp', ...socket }).replace('tcp', 'http')));
  },
  2000,
);
