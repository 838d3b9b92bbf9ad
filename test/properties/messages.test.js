import { deepEqual, equal, match, ok } from 'node:assert/strict';
import fc from 'fast-check';
import { overlap } from '../../dist/contracts/subjects.js';
import { readAlert } from '../../dist/detectors/alerts/reading.js';
import { splitBatch } from '../../dist/daemon/intake/cloudevents.js';
import { readDiagnosis } from '../../dist/daemon/intake/diagnosis.js';
import { readIntent } from '../../dist/daemon/intake/intent.js';
import { EVIDENCE_MAX_LINES, LINE_MAX_CHARS, Redactor } from '../../dist/text/redactor.js';
import { damaged, epochMs, holds, isPrintable, json, oneOf, soup, word } from './rig.js';

const NOW_MS = Date.UTC(2100, 0);
const redactor = new Redactor();
const bytes = (value) => Buffer.from(typeof value === 'string' ? value : JSON.stringify(value));
const read = (body, headers = {}) =>
  readDiagnosis({ body: bytes(body), key: null, storedAtMs: null, header: (name) => headers[name] }, NOW_MS, redactor);

const cause = oneOf('crash', 'contention', 'config-drift', 'external-load', 'ambiguous');
const text = fc.oneof(
  soup(),
  soup().map((each) => each.repeat(100)),
);
const diagnosis = fc.record({
  target: word,
  class: cause,
  id: word,
  source: word.map((name) => `from-${name}`),
  observedAt: epochMs.map((ms) => new Date(ms).toISOString()),
  summary: text,
  evidence: fc.oneof(
    json,
    soup().map((line) => Array(60).fill(line)),
  ),
});
/** A valid message in which some fields have any value at all. */
const mistyped = (valid, ...fields) =>
  fc.tuple(valid, fc.dictionary(oneOf(...fields), json, { maxKeys: 2 })).map((parts) => Object.assign({}, ...parts));

function isRefusalOrBounded(reading) {
  if (!reading.ok) return match(`${reading.reason}: ${reading.detail}`, /^(malformed|invalid|too-deep|too-large): ./);
  const { summary, lines, source, ageMs } = reading.message.report;
  ok(lines.length <= EVIDENCE_MAX_LINES && Number.isSafeInteger(ageMs) && ageMs >= 0);
  ok([summary, ...lines].every((line) => line.length <= LINE_MAX_CHARS && isPrintable(line)));
  match(source, /^[\w-]{1,64}$/);
}

holds('a diagnosis keeps its meaning, however its class is spelt', [diagnosis, oneOf(...'-_ ')], (sent, dash) => {
  const reading = read({ ...sent, class: sent.class.toUpperCase().replace('-', dash) });
  isRefusalOrBounded(reading);
  const { target, class: heard, source, diagnosisId, ageMs } = reading.message.report;
  deepEqual([target, heard, source, diagnosisId], [sent.target, sent.class, sent.source, sent.id]);
  equal(ageMs, Math.max(0, NOW_MS - Date.parse(sent.observedAt)));
});

const eventOf = ({ target, class: name, id, source, observedAt, ...data }) => {
  return { specversion: '1.0', id, source, type: `com.example.${name}`, subject: target, time: observedAt, data };
};

holds('and is the same as a CloudEvent in every mode', [diagnosis], (sent) => {
  const { data, ...envelope } = eventOf(sent);
  const headers = Object.entries(envelope).map(([name, value]) => [`ce-${name}`, encodeURIComponent(value)]);
  const [batched] = splitBatch(bytes([eventOf(sent)]), () => 'application/cloudevents-batch+json').message;
  const bare = read(sent);
  deepEqual(read({ ...envelope, data }), bare);
  deepEqual(read({ ...envelope, data_base64: bytes(data).toString('base64') }), bare);
  deepEqual(read(data, Object.fromEntries(headers)), bare);
  deepEqual(read(batched.toString()), bare);
});

const wrong = fc.oneof(
  mistyped(diagnosis, 'target', 'class', 'id', 'source', 'observedAt', 'status', 'confidence', 'summary', 'v'),
  mistyped(diagnosis.map(eventOf), 'specversion', 'id', 'source', 'type', 'time', 'subject', 'data', 'data_base64'),
  damaged(diagnosis.map((each) => JSON.stringify(each))),
  fc.nat(40_000).map((depth) => '['.repeat(depth) + ']'.repeat(depth)),
);
holds('anything else is refused by name, or bounded', [wrong], (body) => isRefusalOrBounded(read(body)), 300);

const intent = fc.record({ target: word, intent: oneOf('deploying', 'stopped'), revision: text, ttl: soup('1', 'd') });
holds('so is an intent', [mistyped(intent, 'target', 'intent', 'revision', 'ttl')], (sent) => {
  const reading = readIntent(bytes(sent), redactor);
  if (!reading.ok) return isRefusalOrBounded(reading);
  const { ttlMs, revision } = reading.message;
  ok((ttlMs === null || (ttlMs > 0 && ttlMs < 2 ** 31)) && isPrintable(revision ?? ''));
});

const context = {
  rules: [{ match: { alertname: 'Down' }, target: '{job}', class: 'crash' }],
  redactor,
  wallMs: NOW_MS,
  admit: (name) => ({ name, verify: { alertTimeoutMs: 1 } }),
};
const labels = fc.dictionary(word, soup(), { maxKeys: 4 });
const alert = fc.record({ labels, annotations: fc.dictionary(oneOf('summary', 'x'), text), startsAt: soup('1', 'Z') });

holds('and an alert', [mistyped(alert, 'labels', 'annotations', 'startsAt', 'status')], (sent) => {
  isRefusalOrBounded(readAlert(sent, 'firing', context));
});

holds('an alert is known by its labels, in any order', [labels, word], (others, job) => {
  const entries = Object.entries({ ...others, alertname: 'Down', job });
  const reportOf = (pairs) => readAlert({ labels: Object.fromEntries(pairs) }, 'firing', context).message.report;
  const report = reportOf(entries);
  deepEqual([report.target, report.class, report.key], [job, 'crash', reportOf(entries.toReversed()).key]);
  ok(report.key !== reportOf([...entries, ['ONE_MORE', 'x']]).key);
});

const subject = fc
  .tuple(fc.array(oneOf('a', 'b', '*'), { maxLength: 2 }), oneOf('a', 'b', '*', '>'))
  .map((tokens) => tokens.flat().join('.'));
const longer = (subjects) => subjects.flatMap((each) => [`${each}.a`, `${each}.b`]);
const CONCRETE = [['a', 'b'], longer(['a', 'b']), longer(longer(['a', 'b']))].flat();

holds('two subjects overlap if some message would reach both', [subject, subject], (...pair) => {
  const tests = pair.map((each) =>
    RegExp(`^${each.replace(/[.*>]/g, (c) => ({ '.': '\\.', '*': '\\w', '>': '.+' })[c])}$`),
  );
  equal(
    overlap(...pair),
    CONCRETE.some((each) => tests.every((test) => test.test(each))),
  );
});
