import t from 'tap';
import { renderReport } from '../../../dist/features/statistics/report-text.js';
import { reportOf } from '../../../dist/features/statistics/report.js';
import { attempt, entry, incident } from './incidents.js';

t.test('the outcome follows the state, and a closing with no verdict keeps the one before', async (t) => {
  const cases = {
    RESOLVED: ['watching healthy', 'escalated cap-reached,resolved held', 'resolved stale'],
    ESCALATED: ['escalated cap-reached', 'escalated unverified,resolved reset'],
    BLOCKED: [
      'awaiting-approval needs-approval',
      'observing dry-run',
      'observing rejected',
      'waiting stopped',
      'ignored ignored',
      'escalated gate-closed',
      'acting routed,resolved target-removed',
    ],
    IN_PROGRESS: ['acting routed', 'verifying acted', 'waiting backoff', 'observing attempt-failed'],
  };
  for (const [outcome, stories] of Object.entries(cases)) {
    for (const story of stories) {
      const timeline = story.split(',').map((step, index) => entry(index, ...step.split(' ')));
      t.has(reportOf(incident(timeline)), { outcome, final: story.includes('resolved') }, story);
    }
  }
});

t.test('it tells of a drill, a cause, steps and a checkpoint', async (t) => {
  const steps = [{ name: 'scan', outcome: 'done', detail: '3 files' }];
  const report = reportOf(
    incident([entry(0, 'acting', 'routed'), entry(12, 'watching', 'healthy')], {
      drill: true,
      attempts: [attempt(0, 'tidy', 'healthy', { resumed: true, approvedBy: 'ops', steps })],
      investigation: { cause: { summary: 'the disk is full' } },
    }),
  );
  t.has(report, { resumedFromCheckpoint: true, action: 'tidy', timeToRepairMs: 12_000, error: 'api is not serving' });
  const text = renderReport(report, 'text');
  for (const part of [
    /^\[DRILL\]/,
    /Cause +the disk is full/,
    /checkpoint +yes/,
    /approved by ops, resumed/,
    /scan: done \(3 files\)/,
  ])
    t.match(text, part);
  t.match(renderReport(report, 'markdown'), /^# DRILL/);
});

t.test('outside text stays text', async (t) => {
  const summary = '`` <img src=x> @channel [a](http://b)\n# two \x1b[31m`';
  const evidence = [{ kind: 'diagnosis', summary, lines: ['```', '# heading\n````'] }];
  const report = reportOf(incident([entry(0, 'observing', 'ambiguous')], { evidence }));
  const markdown = renderReport(report, 'markdown');
  t.match(markdown, '- **Error:** ``` `` <img src=x> @channel [a](http://b) # two ` ```\n');
  t.match(markdown, '\n`````text\n```\n# heading ````\n`````\n');
  t.notMatch(markdown + renderReport(report, 'text'), '\x1b');
});
