import { deepEqual, equal, ok } from 'node:assert/strict';
import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { parseLine } from '../../dist/detectors/routes/formats.js';
import { OpenLog } from '../../dist/detectors/routes/open-log.js';
import { OutcomeLog } from '../../dist/rungs/proxy/server/outcome-log.js';
import { routeTemplate } from '../../dist/text/route-template.js';
import { combinedTime, LINES } from '../rigs/log-lines.js';
import { between, cuts, cutUp, damaged, epochMs, folderWith, holds, json, oneOf, soup, spelt } from './rig.js';

const request = fc.record({
  method: oneOf('GET', 'POST', 'DELETE'),
  path: spelt('ab1/?=%{}[],:', 0, 20).map((text) => `/${text}`),
  status: between(100, 599),
  epochMs,
  offsetMinutes: between(-720, 840),
});
const format = oneOf(...Object.keys(LINES));
const forgery = soup('"', '} ', '{', '] "GET /forged HTTP/1.1" 500 ', '","status":500,', '"res":{"statusCode":500}');
const essence = ({ method, path, status, epochMs }) => [method, path.split('?')[0], status, Math.floor(epochMs / 1000)];

holds('each format gives back the request that was logged', [format, request], (name, logged) => {
  deepEqual(essence(parseLine(LINES[name](logged).trimEnd(), false)), essence(logged));
});

holds("a stranger's user name or agent forges no combined line", [request, forgery, forgery], (logged, ...texts) => {
  const [user, agent] = texts.map((text) => text.replace(/[^ -~]/g, '').replace(/["\\]/g, '\\$&'));
  const { method, path, status } = logged;
  const line = `::1 - ${user} [${combinedTime(logged.epochMs)}] "${method} ${path} HTTP/2.0" ${status} 0 "-" "${agent}"`;
  deepEqual(essence(parseLine(line, false)), essence(logged));
});

holds(
  'the quick reading of a JSON line agrees with JSON.parse',
  [oneOf('traefik', 'caddy', 'pino'), request, forgery, forgery],
  (name, logged, text, query) => {
    const hostile = (_, value) => (['shop.example', '203.0.113.7', '*/*'].includes(value) ? text : value);
    const line = JSON.stringify(JSON.parse(LINES[name]({ ...logged, path: `${logged.path}?${query}` })), hostile);
    // A space in front takes a line off the quick path.
    deepEqual(essence(parseLine(line, false)), essence(parseLine(` ${line}`, false)));
    deepEqual(essence(parseLine(line, false)), essence(logged));
  },
);

const line = fc.tuple(format, request).map(([name, logged]) => LINES[name](logged).trimEnd());
const FIELDS = ['req', 'res', 'request', 'status', 'ts', 'time', 'level', 'DownstreamStatus', 'remedyd', 'count'];
const misshapen = fc.dictionary(oneOf(...FIELDS), json).map((record) => JSON.stringify(record));

holds(
  'a damaged line is a sane request or none',
  [fc.oneof(damaged(line, forgery), misshapen), fc.boolean()],
  (text, fromProxy) => {
    const read = parseLine(text, fromProxy);
    if (read === 'other' || read === 'unreadable') return;
    ok(Number.isInteger(read.status) && read.status >= 0 && read.status <= 999 && read.count >= 1);
    ok(typeof read.path === 'string' && (read.epochMs === null || Number.isFinite(read.epochMs)));
  },
  400,
);

holds(
  'a log that is written and resumed in any pieces gives each line once',
  [fc.array(fc.oneof(spelt('ab\r\xe9', 1, 30), between(60_000, 70_000))), cuts],
  async (entries, places) => {
    const written = entries.map((entry) => (typeof entry === 'number' ? 'x'.repeat(entry) : entry));
    const file = join(folderWith({ log: '' }), 'log');
    const read = [];
    const sink = { lines: (lines) => read.push(...lines), overlong: () => read.push(null) };
    let cursor = null;
    for (const piece of cutUp(Buffer.from(written.map((each) => `${each}\n`).join(''), 'latin1'), places)) {
      appendFileSync(file, piece);
      const log = await OpenLog.open(file);
      ok(cursor === null || (await log.resume(cursor)));
      await log.drain(sink, new AbortController().signal);
      ({ cursor } = log);
      await log.close();
    }
    deepEqual(
      read,
      written.map((each) => (each.length < 65_536 ? each : null)),
    );
  },
  25,
);

holds(
  "the proxy's feed reads back as the outcomes that it counted",
  [fc.array(fc.tuple(soup('/', 'a', '7'), oneOf(0, 200, 404, 500)), { minLength: 1 })],
  async (outcomes) => {
    const file = join(folderWith(), 'feed');
    const feed = new OutcomeLog({ feed: file }, (said) => ok(false, said));
    for (const [path, status] of outcomes) feed.record('GET', path, status);
    await feed.close();
    const read = readFileSync(file, 'latin1').trimEnd().split('\n');
    deepEqual(
      read
        .map((each) => parseLine(each, true))
        .flatMap(({ path, status, count }) => Array(count).fill(`${path} ${status}`))
        .sort(),
      outcomes.map(([path, status]) => `${routeTemplate(path)} ${status}`).sort(),
    );
    for (const each of read) equal(parseLine(each, false), 'unreadable', "only the proxy's own file may hold counts");
  },
  30,
);
