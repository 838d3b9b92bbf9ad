import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { loadSettings } from '../../../dist/app/settings.js';
import { MaintenanceWindows } from '../../../dist/features/skills/maintenance.js';
import { folder, problemsOf, write } from '../../config/files.js';

const load = (text, env = {}) => loadSettings(write(text), { PATH: process.env.PATH, ...env });
const API = 'targets: { api: {} }';

t.test('the most specific rule wins, and the strictest among equals', async (t) => {
  const { policy, definitions } = load(`
skills:
  plain: { remediate: 'true' }
  by-safety: { remediate: 'true', safety: safe }
  by-tags: { remediate: 'true', safety: safe, tags: [loose, strict] }
  by-name: { remediate: 'true', tags: strict }
  rated: { remediate: 'true', tags: [strict] }
  wipe: { remediate: rm -rf cache, safety: safe, tags: loose }
  hidden: { scan: [git, push, -f], remediate: 'true' }
policy:
  skills: { by-name: automatic, rated: { rate: { max: 9, window: 1m } } }
  tags:
    loose: { permission: automatic, rate: { max: 1, window: 1m } }
    strict: { permission: manual, rate: { max: 2, window: 1h } }
    restarts_service: ask
  safety: { safe: automatic, dangerous: never }
${API}`).settings.skills;
  t.same(Object.fromEntries([...policy.skills].map(([name, { permission }]) => [name, permission])), {
    restart: 'ask',
    shed: 'automatic',
    redeploy: 'ask',
    'diagnose-connectivity': 'automatic',
    'reduce-disk-pressure': 'automatic',
    'stabilise-service': 'ask',
    'rebalance-load': 'automatic',
    'review-behaviour': 'automatic',
    plain: 'ask',
    'by-safety': 'automatic',
    'by-tags': 'manual',
    'by-name': 'automatic',
    rated: 'manual',
    wipe: 'ask',
    hidden: 'never',
  });
  t.same(policy.skills.get('by-tags').rate, { max: 2, windowMs: 3_600_000 });
  t.same(policy.skills.get('rated').rate, { max: 9, windowMs: 60_000 });
  t.equal(definitions.get('by-tags').rule, 'policy.tags.strict');
  t.same(policy.skills.get('wipe').tags, ['loose', 'destroys_data']);
});

t.test('a fingerprint follows what the skill would do, and its secrets are known', async (t) => {
  const settingsOf = (keys) => load(`skills: { mend: { ${keys} } }\n${API}`, { KEY: 'hunter2-hunter2' }).settings;
  const print = (keys) => settingsOf(keys).skills.policy.skills.get('mend').fingerprint;
  t.equal(print('remediate: a'), print('remediate: a, description: other'));
  t.equal(
    new Set(['remediate: a', 'remediate: b', 'remediate: a, env: { A: b }', 'remediate: a, cwd: /'].map(print)).size,
    4,
  );
  const { secrets, skills } = settingsOf('remediate: "echo ${HOME}", env: { DB_PASSWORD: "${KEY}" }');
  t.ok(secrets.includes('hunter2-hunter2'));
  t.equal(
    skills.definitions.get('mend').commands.steps.remediate[2],
    'echo ${HOME}',
    'the shell fills in its own variables',
  );
});

t.test('what check refuses', async (t) => {
  const skill = (keys, rest = API) => `skills: { mend: { ${keys} } }\n${rest}`;
  const routed = (routes) => `targets: { api: { routes: { ${routes} } } }`;
  const disk = (keys) => `targets: { api: { disk: { path: ., ${keys} } } }`;
  const rule = (keys) => disk(`clean: [{ folder: ., ${keys} }]`);
  for (const [text, expected] of [
    [skill('remediate: a', routed('crash: [mned]')), /routes\.crash\[0\]: .*name of a skill; did you mean "mend"/],
    [`defaults: { routes: { crash: restrat } }\n${API}`, /did you mean "restart"/],
    [
      skill('remediate: a, tags: restarts_service', routed('contention: mend')),
      /mend is tagged restarts_service, so it cannot be routed for contention/,
    ],
    [routed('external-load: [stabilise-service]'), /cannot be routed for external-load/],
    [skill('remediate: a', routed('ambiguous: [mend]')), /must be \[page\] or \[\]/],
    [
      skill('remediate: a, input: { type: object, required: [table] }', routed('crash: mend')),
      /needs defaults \(input\.table: is required/,
    ],
    [routed('contention: reduce-disk-pressure'), /needs a disk section/],
    [
      skill('remediate: rm -rf x', `policy: { skills: { mend: automatic } }\n${API}`),
      /can never be automatic, because its command removes files/,
    ],
    [skill('description: nothing', routed('crash: mend')), /needs a scan or a remediate/],
    [skill('scan: a, verify: b'), /verify: needs a remediate/],
    [skill('remediate: a, input: { type: array }'), /input: must describe an object/],
    [skill('remediate: a, output: { propertes: {} }'), /output: is not a JSON Schema.*propertes/],
    [`skills: { restart: { remediate: a } }\n${API}`, /built in/],
    [`policy: { skills: { restrat: never } }\n${API}`, /no skill has this name; did you mean "restart"/],
    [`policy: { tags: { restart_service: never } }\n${API}`, /did you mean "restarts_service"/],
    [`policy: { safety: { safe: automatc } }\n${API}`, /did you mean "automatic"/],
    [`policy: { maintenance: { windows: [{ schedule: nightly, for: 1h }] } }\n${API}`, /expected a cron schedule/],
    [disk('threshold: 0.9'), /a percentage/],
    [disk('threshold: 60%'), /goal \(70%\) must be under threshold \(60%\)/],
    [rule('patterns: "*.log", olderThan: 90d'), /needs exactly one of delete and archive/],
    [rule('patterns: "../*.log", olderThan: 1d, delete: true'), /relative to its folder/],
    [rule('patterns: "*.log", olderThan: 7, delete: true'), /expected an age/],
    ['targets: { "w-*": { controller: { name: o }, disk: { path: . } } }', /a pattern cannot have a disk/],
  ]) {
    const problems = problemsOf(text);
    t.match(problems, { length: 1, 0: expected }, String(expected));
  }
});

t.test('what check warns of', async (t) => {
  mkdirSync(join(folder, 'real'));
  symlinkSync('real', join(folder, 'link'));
  const { warnings } = load(`
skills: { mend: { remediate: [./absent] } }
targets: { api: { disk: { path: ., clean: [{ folder: link, patterns: "*", olderThan: 90d, delete: true }] } } }`);
  t.match(
    warnings.filter((line) => /mend|disk/.test(line)),
    [/remediate: "\.\/absent" does not exist/, /leads through a symlink, which is never followed; write .*\/real$/],
  );
});

t.test('windows follow their time zone, cross midnight and join up', async (t) => {
  const HOUR_MS = 3_600_000;
  const windows = new MaintenanceWindows([
    { schedule: '0 23 * * *', forMs: 2 * HOUR_MS, timezone: 'Europe/Paris' },
    { schedule: '30 23 * * *', forMs: HOUR_MS, timezone: 'UTC' },
  ]);
  const at = (time) => windows.at(Date.parse(time));
  const state = (open, until) => ({ open, untilMs: Date.parse(until) });
  t.same(at('2026-01-10T21:59:59.999Z'), state(false, '2026-01-10T22:00Z'));
  t.same(at('2026-01-10T22:00Z'), state(true, '2026-01-11T00:30Z'));
  t.same(at('2026-01-11T00:30Z'), state(false, '2026-01-11T22:00Z'));
  t.same(at('2026-07-10T21:30Z'), state(true, '2026-07-10T23:00Z'));
});
