import t from 'tap';
import { loadSettings } from '../../../dist/app/settings.js';
import { problemsOf, write } from '../../config/files.js';

const HOOK = 'webhook: "http://127.0.0.1/a"';
const file = (notify) => `notify: { ${notify} }\ntargets: { api: { probe: { tcp: 1 } } }`;

t.test('a channel that cannot work is refused in one line, which shows no secret', async (t) => {
  const cases = [
    ['a: { timeout: 1s }', /needs exactly one of webhook, pagerduty, slack, ntfy and alertmanager/],
    [`a: { ${HOOK}, slack: "http://127.0.0.1/b" }`, /needs exactly one/],
    ['a: { pagerduty: hunter2 }', /a.pagerduty: .*32 characters/],
    [`a: { ${HOOK}, secret: whsec_hunter2 }`, /a.secret: .*24 to 64 bytes/],
    ['a: { ntfy: "http://127.0.0.1/" }', /must end in the topic/],
    ['a: { ntfy: hunter2 }', /starts with http/],
    ['a: { alertmanager: "http://127.0.0.1", labels: { my-team: a } }', /a label name/],
    [`a: { ${HOOK}, resend: 1m }`, /resend: is for alertmanager channels, not for webhook/],
    [`a: { ${HOOK}, takes: [page] }`, /did you mean "pages"/],
    [`a: { ${HOOK}, classes: [] }`, /must not be empty/],
    [`a: { ${HOOK}, next: bos }, boss: { ${HOOK} }`, /no channel has that name; did you mean "boss"/],
    [`a: { ${HOOK}, next: a }`, /leads back to this channel/],
    [`a: { ${HOOK}, next: b }, b: { ${HOOK}, takes: notices }`, /that channel takes no pages/],
  ];
  for (const [notify, problem] of cases) {
    const problems = problemsOf(file(notify));
    t.match(problems, { length: 1, 0: problem }, notify);
    t.notMatch(problems[0], /hunter2/);
  }
});

t.test('check warns of pages that would reach nobody', async (t) => {
  const { warnings } = loadSettings(write(file(`a: { ${HOOK}, targets: [apl, "web-*"] }`)), {});
  t.match(warnings, { length: 2, 0: /no channel takes every page/, 1: /did you mean "api"/ });
});
