import t from 'tap';
import { resultOf } from '../../../dist/features/skills/ending.js';
import { cleanOutput } from '../../../dist/features/skills/output.js';
import { Redactor } from '../../../dist/text/redactor.js';

const exited = (step, code, ...lines) => resultOf(step, { kind: 'exited', code, lines });

t.test('the output is the last object printed, and the detail is the last other line', async (t) => {
  t.same(exited('remediate', 0, '{"a":1}', 'working', '{"a":2}', '{not json}'), {
    outcome: 'done',
    detail: '{not json}',
    output: { a: 2 },
  });
  t.same(exited('remediate', 0, 'working', '{', '  "a": {', '    "b": 1', '  }', '}'), {
    outcome: 'done',
    detail: 'working',
    output: { a: { b: 1 } },
  });
  t.same(exited('remediate', 0, '{', '[1]'), { outcome: 'done', detail: '[1]', output: null });
});

t.test('outcomes', async (t) => {
  const late = { kind: 'cut-short', why: 'did not end within 1s', lines: [] };
  for (const [ended, outcome] of [
    [exited('scan', 0, '{"needed":false}'), 'not-needed'],
    [exited('scan', 1, '{"needed":false}'), 'failed'],
    [exited('remediate', 0, '{"needed":false}'), 'done'],
    [exited('remediate', 0, 'Permission denied'), 'done'],
    [exited('remediate', 1, 'cp: /etc/x: Permission denied', 'giving up'), 'failed'],
    [exited('scan', 77), 'denied'],
    [exited('scan', 126), 'denied'],
    [exited('scan', 127), 'failed'],
    [exited('remediate', 137), 'uncertain'],
    [resultOf('remediate', late), 'uncertain'],
    [resultOf('verify', late), 'failed'],
    [resultOf('remediate', { kind: 'unstarted', why: 'no folder' }), 'failed'],
  ])
    t.equal(ended.outcome, outcome, ended.detail ?? outcome);
});

t.test('output is printable, redacted and bounded', async (t) => {
  const redactor = new Redactor();
  redactor.add(['hunter2']);
  t.same(cleanOutput({ 'k\u001b[31m': ['is hunter2'], apiKey: 'abc', count: 1 }, redactor), {
    k: ['is [redacted]'],
    apiKey: '[redacted]',
    count: 1,
  });
  t.equal(cleanOutput({ rows: Array(10_000).fill(10) }, redactor), null);
});
