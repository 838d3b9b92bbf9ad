import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync, renameSync } from 'node:fs';
import t from 'tap';
import { problemsOf } from '../../config/files.js';
import { startAlertmanager } from '../../rigs/alertmanager.js';
import { createSite } from '../../rigs/daemon.js';
import { signal } from '../../rigs/processes.js';
import { preloading } from '../../daemon/children.js';
import { ago, delivered, handled, idle, outcomes, running, started } from '../../daemon/orchestrator.js';

t.jobs = 3;

const UNMATCHED = 'remedyd-alerts';
const DOWN = { match: { alertname: 'Down' }, target: 'api', class: 'crash' };
const GRAFANA = JSON.parse(
  readFileSync(new URL('../../../contracts/examples/alerts/valid/grafana.json', import.meta.url)),
);

const send = (site, body) => site.api('POST', '/intake/alertmanager', body);
const post = (site, ...alerts) => send(site, { alerts });
const alert = (labels, more) => ({ status: 'firing', labels, startsAt: ago(1), ...more });
const resolved = (firing) => ({ ...firing, status: 'resolved' });
const labelled = (alertname, target, cause) => ({ alertname, remedyd_target: target, remedyd_class: cause });
const evidenceOf = (incident) => JSON.stringify(incident.evidence);

t.test('a real Alertmanager: rules, labels, repeats, a mixed group and no match', async (t) => {
  const site = await running(t, { alerts: [DOWN], targets: { api: idle('api'), web: idle('web') } });
  const manager = await startAlertmanager(t, site, { repeat: '200ms' });
  if (!manager) return;
  const down = { labels: { alertname: 'Down' }, annotations: { summary: 'no answer' }, startsAt: ago(600) };
  const stuck = { labels: labelled('Stuck', 'web', 'crash'), startsAt: ago(1) };
  const stray = { labels: { alertname: 'Stray' }, startsAt: ago(1) };
  await manager.fire(down, stuck, stray);

  const verifying = await site.incident(({ target, state, reports }) => {
    return target === 'api' && state === 'verifying' && reports >= 3;
  });
  t.match(verifying, { title: 'Alert Down', class: 'crash', source: 'remedyd-alerts' });
  t.match(evidenceOf(verifying), 'no answer');
  t.match(await site.incident({ target: UNMATCHED }), { class: 'ambiguous', state: 'observing' });
  await site.incident({ target: 'web', state: 'verifying' });

  await manager.resolve(down);
  t.same(outcomes(await site.incident({ target: 'api', state: 'watching' })), ['restart healthy']);
  t.equal((await site.incident({ target: 'web' })).state, 'verifying', 'the rest of the group still fires');

  await manager.resolve(stuck, stray);
  t.same(outcomes(await site.incident({ target: 'web', state: 'watching' })), ['restart healthy']);
  await site.incident({ target: UNMATCHED, state: 'watching' });
  t.same([(await started(site, 'api', 2)).length, (await started(site, 'web', 2)).length], [2, 2]);
  t.same(await delivered(site), []);
});

t.test('while state cannot be written the answer is 503, and Alertmanager sends again', async (t) => {
  if (spawnSync('prlimit', ['--version']).status !== 0) return t.pass('needs prlimit', { skip: true });
  const site = await running(t, { alerts: [DOWN], targets: { api: idle('api') } });
  const manager = await startAlertmanager(t, site);
  if (!manager) return;
  const limit = (bytes) => execFileSync('prlimit', [`--pid=${site.daemon.pid}`, `--fsize=${bytes}:`]);
  limit(200);
  t.match(await post(site, alert({ alertname: 'Stray' })), { status: 503, body: { reason: 'not-stored' } });
  await manager.fire({ labels: { alertname: 'Down' } });
  await handled(site, 3);
  t.equal(site.starts('api').length, 1, 'the action is held');
  limit('unlimited');
  await site.incident({ target: 'api', state: 'verifying' });
  t.equal((await started(site, 'api', 2)).length, 2);
});

t.test('during a shutdown the answer is 503, and nothing is taken', async (t) => {
  const command = `trap : TERM; echo $$ >> api.starts; while :; do sleep 0.1; done`;
  const site = await running(t, { alerts: [DOWN], targets: { api: { process: { command, stop: { grace: '1m' } } } } });
  signal(site.daemon.pid, 'SIGTERM');
  await site.target('api', ({ state }) => state !== 'running');
  t.equal((await post(site, alert({ alertname: 'Down' }))).status, 503);
  t.same(await site.incidents(), []);
});

t.test('Grafana, and payloads that say little', async (t) => {
  const site = await running(t, { alerts: [DOWN], targets: { api: idle('api'), web: idle('web') } });
  const [checkout] = GRAFANA.alerts;
  const blind = { ...checkout, values: null, labels: { ...checkout.labels, alertname: 'DatasourceNoData' } };
  t.same(await send(site, { ...GRAFANA, alerts: [blind] }), { status: 202, body: { accepted: 1, rejected: 0 } });
  t.match(await site.incident({ target: 'api' }), { class: 'ambiguous' }, 'a rule without data shows nothing');

  await send(site, { ...GRAFANA, alerts: [{ ...checkout, startsAt: '2021-10-12T09:51:03.157076+02:00' }] });
  await site.incident({ title: 'Alert Checkout is down', state: 'verifying' });
  await send(site, { ...GRAFANA, state: 'ok', status: 'resolved', alerts: [resolved(checkout)] });
  t.same(outcomes(await site.incident({ class: 'crash', state: 'watching' })), ['restart healthy']);

  const alerts = [{ labels: labelled('Old', 'web', 'Crash') }];
  await send(site, { status: 'firing', alerts });
  await site.incident({ target: 'web', state: 'verifying' });
  await send(site, { status: 'resolved', alerts });
  await site.incident({ target: 'web', state: 'watching' });
  await send(site, { status: 'firing', alerts });
  t.match(await site.incident({ target: 'web' }), { state: 'watching' }, 'with no start, it may be a repeat');

  const legacy = await send(site, { ruleName: 'Down', state: 'alerting', evalMatches: [] });
  t.match(legacy, { status: 400, body: { error: 'alerts: is required' } });
});

t.test('where an alert leads', async (t) => {
  const site = await running(t, {
    alerts: [
      { match: { alertname: 'Busy', zone: 'eu' }, target: 'site', class: 'external-load' },
      { match: { alertname: 'Busy' }, target: 'worker-{worker.id}', class: 'ambiguous' },
    ],
    targets: { site: {}, 'worker-*': { exec: { restart: 'true' }, instances: { max: 1 } } },
  });
  await post(site, resolved(alert({ alertname: 'Busy', 'worker.id': 'gone' })));
  const cases = [
    [{ ...labelled('Busy', 'other', 'crash'), zone: 'eu' }, 'site external-load external-load'],
    [{ alertname: 'Busy', 'worker.id': 7 }, 'worker-7 ambiguous ambiguous'],
    [{ alertname: 'Busy', 'worker.id': 8 }, `${UNMATCHED} ambiguous ambiguous`, /instances.max of 1/],
    [{ alertname: 'Busy', 'worker.id': '../x' }, `${UNMATCHED} ambiguous ambiguous`, /no target is named/],
    [{ alertname: 'Busy' }, `${UNMATCHED} ambiguous ambiguous`, /worker-\{worker.id\}/],
    [labelled('Typo', 'siet', 'crash'), `${UNMATCHED} ambiguous ambiguous`, /did you mean/],
    [labelled('Own', UNMATCHED, 'crash'), `${UNMATCHED} ambiguous ambiguous`],
    [labelled('Odd', 'site', 'meltdown'), 'site ambiguous unknown-class'],
    [labelled('Bare', 'site', ''), 'site ambiguous ambiguous'],
  ];
  for (const [labels, wanted, evidence] of cases) {
    await post(site, alert(labels));
    const incident = await site.incident();
    t.equal(`${incident.target} ${incident.class} ${incident.reason}`, wanted, JSON.stringify(labels));
    if (evidence) t.match(evidenceOf(incident), evidence);
  }
  t.equal((await site.incidents()).length, cases.length);
});

t.test('what follows its own resolution is an echo at first, and news later', async (t) => {
  const site = await createSite(t);
  site.configure({ targets: { site: {} } });
  site.write('clock-shift', '0');
  await site.start(preloading('shifted-clock.js'));
  const first = alert(labelled('Surge', 'site', 'external-load'));
  await post(site, first, resolved(first));
  await site.incident({ state: 'watching' });
  await post(site, first);
  t.match(await site.incident(), { state: 'watching', reopenings: 0 });

  const second = { ...first, startsAt: ago(0) };
  await post(site, second, resolved(first));
  t.equal((await site.get('/status')).diagnoses.duplicate, 2, 'an old resolution does not end a new firing');
  await post(site, resolved(second));
  await site.incident({ state: 'watching', reopenings: 1 });

  site.write('clock-shift.new', '180000');
  renameSync(site.path('clock-shift.new'), site.path('clock-shift'));
  await post(site, second);
  t.match(await site.incident(), { state: 'escalated', reopenings: 2 });
});

t.test('bad input', async (t) => {
  const site = await running(t, { targets: { site: {} } });
  const good = alert({ alertname: 'Good' });
  const bad = [null, 'text', {}, { labels: [] }, { ...good, status: 'pending' }];
  t.same(await post(site, ...bad, good), { status: 202, body: { accepted: 1, rejected: bad.length } });
  t.match(await send(site, '{"alerts": ['), { status: 400, body: { reason: 'malformed' } });
  t.match(await post(site, alert({ a: 'x'.repeat(4 << 20) })), { status: 413, body: { error: /4096 KiB/ } });
  t.match(await post(site, ...Array(5001).fill(good)), { status: 413, body: { error: /5000 alerts/ } });
  const anonymous = await fetch(`${site.url}/api/v1/intake/alertmanager`, { method: 'POST', body: '{"alerts":[]}' });
  t.equal(anonymous.status, 401);
  t.equal((await site.incidents()).length, 1);

  const hostile = '\u001b[2J\r\n<script>$(touch ran)\u202e\u0000\ud800 password=hunter2222 ';
  const labels = { ...labelled(hostile, 'site', 'external-load'), [hostile]: hostile.repeat(5000) };
  for (let n = 0; n < 500; n++) labels[`label${n}`] = n;
  await post(site, alert(labels, { annotations: { summary: hostile }, startsAt: hostile }));
  const incident = await site.incident({ target: 'site' });
  t.equal(incident.title, 'An alert');
  const shown = JSON.stringify([incident, await site.hook.page(), site.logs]);
  t.notMatch(shown, /\\u001b|\\u0000|\\ud800|\\r|\u202e|hunter2222/);
  t.ok(JSON.stringify(incident).length < 20_000);
});

t.test('a big group is taken whole, in a bounded number of incidents', async (t) => {
  const site = await running(t, { alerts: [DOWN], targets: { api: idle('api') } });
  const annotations = { description: 'word '.repeat(80) };
  const noise = Array.from({ length: 210 }, (_, host) => alert({ alertname: 'Disk', host }, { annotations }));
  const answer = await send(site, { truncatedAlerts: 3, alerts: [...noise, alert({ alertname: 'Down' })] });
  t.same(answer.body, { accepted: 211, rejected: 0 });
  await site.incident({ target: 'api', state: 'verifying' });
  t.equal((await site.incidents()).length, 200 + 1 + 1);
  t.ok(await site.logged(/left 3 alerts out/));
});

t.test('rules that are refused', async (t) => {
  const cases = {
    '{ match: {}, target: apu, class: crash }': /alerts\[0\].target: "apu" is not a target; did you mean "api"/,
    '{ match: {}, target: api, class: crsh }': /alerts\[0\].class: expected one of .*did you mean "crash"/,
    '{ match: {}, target: api }': /class: is required/,
    '{ target: api, class: crash }': /match: is required/,
    '{ match: [Down], target: api, class: crash }': /alerts\[0\].match: /,
    '{ match: {}, target: api, class: crash, action: restart }': /alerts\[0\].action: unknown key/,
  };
  for (const [rule, line] of Object.entries(cases))
    t.match(problemsOf(`alerts: [${rule}]\ntargets: { api: {} }`), { length: 1, 0: line }, rule);
  t.match(problemsOf(`targets: { ${UNMATCHED}: {} }`), [/reserved/]);
  t.match(problemsOf('targets: { api: { verify: { alertTimeout: 10 } } }'), [/needs a unit/]);
});
