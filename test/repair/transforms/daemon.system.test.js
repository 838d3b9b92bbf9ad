import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { ask } from '../../rungs/proxy/rig.js';
import { DRIFTED, GOOD, MEND, ORDER } from './rig.js';
import { createSite } from '../../rigs/daemon.js';
import { startGitHub } from '../../rigs/github.js';
import { freePort } from '../../rigs/processes.js';
import { gitIn, makeRepo } from '../../rigs/repo.js';

const SERVICE = `import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

createServer(async (req, res) => {
  try {
    if (req.method === 'POST' && req.url === '/orders') {
      const order = await json(req);
      res.write(order.customerId.toUpperCase() + ' owes ' + order.amount.toFixed(2));
    }
  } catch {
    res.statusCode = 500;
  }
  res.end();
}).listen(process.env.PORT, '127.0.0.1');
`;

const site = await createSite(t);
const repo = makeRepo(t, { 'app.mjs': SERVICE });
const github = await startGitHub(t, repo);
const [port, upstream] = [await freePort(), await freePort()];
const untouched = repo.snapshot();

function configure(repair) {
  site.configure({
    notify: { oncall: { webhook: site.hook.url, takes: ['fix-ready'] } },
    repair: { github: { url: github.url, token: github.token }, investigation: { perDay: 0 }, ...repair },
    targets: {
      api: {
        process: { command: [process.execPath, 'app.mjs'], cwd: repo.path, env: { PORT: upstream } },
        proxy: { listen: `127.0.0.1:${port}`, upstream: `http://127.0.0.1:${upstream}` },
        repair: { repo: { path: repo.path, github: github.repository }, schemas: { 'POST /orders': 'order.json' } },
      },
    },
  });
}

const order = (body) =>
  ask(port, '/orders', { method: 'POST', body: JSON.stringify(body), headers: { 'content-type': 'application/json' } });
const act = (id, action, body = {}) => site.api('POST', `/transforms/${id}/${action}`, body);
const approve = ({ id, fingerprint, patch }) =>
  act(id, 'approve', { candidate: fingerprint, patch: patch.fingerprint });
const proposalIn = (state, id) =>
  site.until(async () =>
    (await site.get('/transforms')).proposals.find((each) => each.state === state && each.id === id),
  );

let proposal;

t.test('500s behind the proxy lead to a checked proposal, unasked', async (t) => {
  site.write('order.json', JSON.stringify(ORDER));
  configure();
  await site.start();
  await site.until(async () => site.read('.remedyd/proxy/api.payloads-receipt') && (await order(GOOD)).status === 200);
  for (let sent = 0; sent < 4; sent++) t.equal((await order(DRIFTED)).status, 500);

  proposal = await proposalIn('ready', 't1');
  t.match(proposal, {
    requestedBy: null,
    proposer: 'built-in',
    advice: null,
    approval: null,
    dataset: { failing: 1, passing: 1 },
    replay: { mended: 1, changed: 0 },
  });
  t.same(proposal.operations, MEND);
  t.same(
    proposal.checks.map(({ result }) => result),
    Array(5).fill('passed'),
  );
  t.match(proposal.patch, {
    baseCommit: repo.head,
    handler: { file: 'app.mjs' },
    diff: { files: [{ newPath: 'app.mjs' }] },
  });
  t.match(await site.until(() => site.hook.messages[0]), { summary: /ready for review/, next: /transform show t1/ });
  t.match(await site.api('POST', `/incidents/${proposal.incident}/transforms`), {
    status: 200,
    body: { id: 't1', duplicate: true },
  });

  await site.api('POST', `/incidents/${proposal.incident}/investigate`);
  t.ok(
    await site.until(async () =>
      JSON.stringify((await site.get(`/incidents/${proposal.incident}`)).investigation).includes(
        '/customerId is missing',
      ),
    ),
    'the investigation names the drift',
  );
});

t.test('nothing leaves without an approval of these very fingerprints', async (t) => {
  const { fingerprint: candidate, patch } = proposal;
  for (const action of ['deliver', 'stopgap-on'])
    t.match(await act('t1', action), { status: 409, body: { reason: 'not-approved' } });
  for (const named of [
    { candidate },
    { candidate, patch: candidate },
    { candidate: patch.fingerprint, patch: patch.fingerprint },
  ])
    t.match(await act('t1', 'approve', named), { status: 409, body: { reason: 'wrong-fingerprint' } });
  t.match(await act('t1', 'approve'), { status: 400 });
  t.same([repo.branches(), github.requests], [['main'], []]);
});

t.test('a branch that moved into conflict is refused, and a new proposal starts from its tip', async (t) => {
  repo.advance({ 'app.mjs': SERVICE.replace('await json(req);', 'await json(req); // the whole body') });
  await approve(proposal);
  t.match((await proposalIn('approved', 't1')).delivery, { refusal: { reason: 'conflict' } });
  t.same(repo.branches(), ['main']);
  t.match(await site.api('POST', `/incidents/${proposal.incident}/transforms`), { status: 202, body: { id: 't2' } });
  proposal = await proposalIn('ready', 't2');
  t.equal(proposal.patch.baseCommit, gitIn(repo.origin, 'rev-parse', 'main'));
});

t.test('an approved patch is delivered once, though an answer is lost and the daemon is killed', async (t) => {
  const { stdout } = await site.cli('transform', 'show', 't2');
  t.match(stdout, /^ +7 +7 +const order = await json|^ +7 +-/m, 'the diff has line numbers');
  github.faults.push({ method: 'POST', drop: true });
  const command = /remedyd (transform approve .*)/.exec(stdout)[1].split(' ');
  t.match(await site.cli(...command, '--no-wait'), { code: 0, stdout: /is delivering\napproved by admin/ });
  await site.until(() => github.pulls.length > 0);
  await site.stop('SIGKILL');
  await site.start();

  const { delivery, approval } = await proposalIn('delivered', 't2');
  t.match(approval, { actor: 'admin', candidate: proposal.fingerprint, patch: proposal.patch.fingerprint });
  for (const again of await Promise.all([approve(proposal), act('t2', 'deliver')]))
    t.same(again.body.delivery, delivery);
  t.same(
    github.pulls.map(({ html_url, head }) => [html_url, head.ref]),
    [[delivery.pullRequest.url, delivery.branch]],
  );
  t.same(repo.branches(), ['main', delivery.branch]);
  t.same(repo.snapshot(), untouched);

  const patched = await freePort();
  site.write('patched.mjs', gitIn(repo.origin, 'show', `${delivery.branch}:app.mjs`));
  site.spawn(process.execPath, ['patched.mjs'], { env: { PORT: patched } });
  const answer = await site.until(
    async () => (await ask(patched, '/orders', { method: 'POST', body: JSON.stringify(DRIFTED) })).body,
  );
  t.equal(answer, 'CUS_Z9W8 owes 8150.50', 'the delivered code serves the new payload');
});

t.test('the export is content-addressed, and no raw value is anywhere in the state folder', async (t) => {
  const { samples, dataset, patches } = await site.get(`/incidents/${proposal.incident}/transforms/export`);
  t.equal(createHash('sha256').update(JSON.stringify(samples)).digest('hex'), dataset.id);
  t.match(patches.t2, /^\+\+\+ b\/app\.mjs/m);
  const files = readdirSync(site.stateDir, { recursive: true }).map((name) => join(site.stateDir, name));
  const stored = files
    .filter((file) => statSync(file, { throwIfNoEntry: false })?.isFile())
    .map((file) => readFileSync(file, 'utf8'));
  t.notMatch(
    [...stored, JSON.stringify([site.logs, github.pulls])].join(),
    /k7q2|z9w8|4711\.25|8150\.5|ring twice|porter/,
  );
});

t.test('a stopgap goes on and off, and ends with the daemon dead', async (t) => {
  t.match(await act('t2', 'stopgap-on', { for: '2d' }), { status: 400, body: { error: /at most 1d/ } });
  t.match(await act('t2', 'stopgap-on'), { body: { stopgap: { actor: 'admin' } } });
  t.match(await order(DRIFTED), { status: 200, body: 'CUS_Z9W8 owes 8150.50' });
  t.equal((await act('t2', 'stopgap-off')).body.stopgap, null);
  t.equal((await order(DRIFTED)).status, 500);

  await act('t2', 'stopgap-on', { for: '2s' });
  await site.stop('SIGKILL');
  t.ok(await site.until(async () => (await order(DRIFTED)).status === 500));
  await site.start();
});

t.test('no stopgap goes on under rules that it was not checked against', async (t) => {
  configure({ transforms: { protectedFields: ['amount'] } });
  await site.api('POST', '/reload');
  t.match(await act('t2', 'stopgap-on'), { status: 409, body: { reason: 'rules-changed' } });
  configure();
  await site.api('POST', '/reload');
});

t.test('with repair switched off, the stopgap ends and every request says why', async (t) => {
  await act('t2', 'stopgap-on');
  t.equal((await order(DRIFTED)).status, 200);
  configure({ enabled: false });
  await site.api('POST', '/reload');
  await site.until(async () => (await order(DRIFTED)).status === 500);
  const incident = `/incidents/${proposal.incident}`;
  for (const path of [
    `${incident}/transforms`,
    `${incident}/replay`,
    '/targets/api/samples',
    '/transforms/t2/stopgap-on',
  ])
    t.match(await site.api('POST', path), { status: 409, body: { reason: 'repair-off' } }, path);
  t.match(await site.get(`${incident}/transforms`), {
    enabled: false,
    unavailable: /repair\.enabled/,
    proposals: [{ stopgap: null }],
  });
});
