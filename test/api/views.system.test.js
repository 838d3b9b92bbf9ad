import { readFileSync } from 'node:fs';
import { Validator } from '@seriousme/openapi-schema-validator';
import Ajv from 'ajv/dist/2020.js';
import t from 'tap';
import { ROUTES } from './routes.js';
import { createSite } from '../rigs/daemon.js';
import { freePort } from '../rigs/processes.js';
import { OPENAPI_FILE, openApiText } from './openapi.js';
import { ask, follow, startCli } from './rig.js';

const generated = await openApiText();
const document = JSON.parse(generated);

const site = await createSite(t);
const targets = {
  api: { mode: 'ask', process: { command: 'exec sleep 600' } },
  site: {},
  shop: {},
  export: { job: { schedule: '0 3 1 1 *' } },
};
const storm = { enabled: false };
site.configure({ targets, storm });
await site.start();
const token = site.read('.remedyd/token').trim();
let followers;

t.test('with nothing wrong, all is well and nothing needs a person', async (t) => {
  await site.target('api');
  const ok = { status: 'ok' };
  t.match(await site.get('/health'), { ...ok, parts: { bus: ok, state: ok, channels: ok, rungs: ok, targets: ok } });
  t.same(await site.get('/issues'), { issues: [], total: 0 });
});

t.test('the stream tells of incidents, targets and other changes, and so does the CLI', async (t) => {
  const stream = await follow(site, token);
  const [plain, json] = [[], ['--json']].map((args) => startCli(site, {}, 'events', ...args));
  await site.until(() => plain.stderr && json.stderr);
  const { incident: id } = await site.diagnose({ target: 'site', class: 'external-load' });
  await site.api('POST', '/targets/api/restart');
  const seen = (event, test) =>
    site.until(() => stream.events().find((each) => each.event === event && test(each.data)));
  t.match((await seen('incident', (data) => data.id === id && data.state === 'escalated')).data, {
    target: 'site',
    attempts: [],
  });
  t.same((await seen('target', ({ name }) => name === 'api')).data, { name: 'api' });
  t.same((await seen('changed', ({ topic }) => topic === 'status')).data, { topic: 'status', id: null });
  await site.until(() => plain.stdout.includes(`#${id} site is under load from outside: escalated`));
  await site.until(() => json.stdout.includes('"event":"incident"'));
  t.hasOwnProps(JSON.parse(json.stdout.split('\n')[0]), ['at', 'event', 'data']);
  t.match(await ask(site, 'HEAD', '/api/v1/events', { token }), { status: 200 });
  followers = { stream, plain };
});

t.test('issues come most urgent first, each with its next command', async (t) => {
  const first = await site.incident({ target: 'site' });
  const { incident: second } = await site.diagnose({ target: 'shop', class: 'external-load' });
  const { incident: approval } = await site.diagnose({ target: 'api', class: 'config-drift' });
  await site.incident({ id: approval, state: 'awaiting-approval' });
  await site.api('POST', `/incidents/${first.id}/acknowledge`);
  t.match(await site.get('/issues'), {
    total: 3,
    issues: [
      { kind: 'incident', urgency: 'high', incident: second, next: `remedyd ack ${second}` },
      { kind: 'approval', urgency: 'high', target: 'api', next: `remedyd approve ${approval} --plan p1` },
      { urgency: 'low', incident: first.id, acknowledgedBy: 'admin' },
    ],
  });
  const [issues, health] = await Promise.all([site.cli('issues', '--limit', '2'), site.cli('health')]);
  t.match(issues, {
    code: 0,
    stdout: /^high +#\d+ shop is under load[^]*Next: remedyd approve \d+ --plan p1\nAnd 1 more/,
  });
  t.match(health, {
    code: 1,
    stdout: /^Health: failing[^]*targets +failing +1 of 4 well[^]*shop: watched, #\d+ escalated/,
  });
});

t.test('a channel that fails shows in both', async (t) => {
  const notify = { oncall: { webhook: site.hook.url }, broken: { webhook: `http://127.0.0.1:${await freePort()}/` } };
  site.configure({ targets: { ...targets, more: {} }, notify, storm });
  await site.api('POST', '/reload');
  await site.diagnose({ target: 'more', class: 'external-load' });
  const issue = await site.until(async () => (await site.get('/issues')).issues.find(({ kind }) => kind === 'channel'));
  t.match(issue, { title: /broken/, next: /^remedyd notify test/ });
  t.match((await site.get('/health')).parts.channels, { status: 'degraded', problems: [{ name: 'broken' }] });
});

t.test('the OpenAPI document is current, valid and served', async (t) => {
  t.ok(readFileSync(OPENAPI_FILE, 'utf8') === generated, 'it is what "npm run contracts" writes');
  t.same(await new Validator().validate(JSON.parse(generated)), { valid: true });
  const ids = Object.values(document.paths).flatMap((path) =>
    Object.values(path).map(({ operationId }) => operationId),
  );
  t.equal(new Set(ids).size, ROUTES.length, 'each route has an operation of its own');
  t.match(await site.get('/openapi.json'), { openapi: '3.1.0' });
});

t.test('real answers fit it', async (t) => {
  const ajv = new Ajv({ strict: false, validateFormats: false }).addSchema({ components: document.components }, 'api');
  const { id } = await site.incident({ target: 'shop' });
  const posts = {
    '/api/v1/diagnoses': { target: 'site', class: 'ambiguous' },
    '/api/v1/intents': { target: 'site', intent: 'deploying' },
    '/api/v1/intake/alertmanager': { alerts: [{ labels: { alertname: 'Hot' } }] },
    '/api/v1/jobs/{name}/checkin': {},
    '/api/v1/incidents/{id}/ignore': {},
    '/api/v1/signins': {},
    '/api/v1/sessions': { token },
    '/api/v1/reload': {},
  };
  const misfits = [];
  let successes = 0;
  for (const { method, path } of ROUTES.filter(({ method, path }) => method === 'GET' || path in posts)) {
    const filled = path
      .replace('jobs/{name}', 'jobs/export')
      .replace('{id}', id)
      .replace(/\{\w+\}/g, 'api');
    const query = path.endsWith('/explain') ? '?class=crash' : '';
    const { status, headers, body } = await ask(site, method, filled + query, {
      token,
      body: method === 'POST' ? posts[path] : undefined,
    });
    const { responses } = document.paths[path][method.toLowerCase()];
    const { content } = status < 300 ? (responses[status] ?? {}) : document.components.responses.Failed;
    const media = content?.[headers['content-type'].split(';')[0]];
    if (!media || status >= 500) misfits.push(`${path}: ${status} ${headers['content-type']} is not described`);
    else if (media.schema && !ajv.validate(`api${media.schema.$ref}`, body))
      misfits.push(`${path}: ${ajv.errorsText()}`);
    if (status < 300) successes += 1;
  }
  t.same(misfits, []);
  t.ok(successes >= 20, 'most of them were answers, and not refusals');
  t.notOk(
    ajv.validate('api#/components/schemas/IncidentDetail', { ...(await site.get(`/incidents/${id}`)), attempts: 3 }),
  );
});

t.test('open streams do not hold up a shutdown', async (t) => {
  const { stream, plain } = followers;
  t.equal(await site.stop(), 0);
  await site.until(() => stream.ended);
  t.match(await plain.done, { code: 1, stderr: /the daemon ended the stream/ });
});
