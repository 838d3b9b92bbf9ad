import { renameSync } from 'node:fs';
import t from 'tap';
import { SUITE } from './rig.js';
import { shop } from './shop.js';
import { startGitHub } from '../../rigs/github.js';
import { gitIn } from '../../rigs/repo.js';

const rateLimit = (method, seconds = 1) => ({ method, status: 429, headers: { 'retry-after': String(seconds) } });

/** A running daemon with a live fix that has not been delivered. */
async function withLiveFix(t) {
  const { site, repo, configure, fix, post, reload, prepare, report } = await shop(t);
  const github = await startGitHub(t, repo);
  const settings = (repair) => ({
    repair: { github: { url: github.url, token: github.token }, investigation: { perDay: 0 }, ...repair },
    api: { repair: { repo: { path: repo.path, github: github.repository }, fix: { test: SUITE } } },
  });
  configure(settings());
  await site.start();
  await site.until(async () => (await site.get('/targets/api/generations')).generations?.[0]?.verifiedAt);
  const { id, fingerprint } = await prepare(await report());
  await post(`/code-fixes/${id}/approve`, { fingerprint });
  await fix(id, 'live');
  return {
    ...{ site, repo, github, id, post },
    reload: (repair) => reload(settings(repair)),
    deliver: () => post(`/code-fixes/${id}/deliver`),
    until: (condition) => fix(id, condition),
  };
}

function deliveredOnce(t, { repo, github }, { delivery }) {
  t.same(repo.branches(), ['main', delivery.branch]);
  t.equal(gitIn(repo.origin, 'show', `${delivery.branch}:answer.txt`), 'right');
  t.same(
    github.pulls.map(({ html_url, head }) => [html_url, head.ref]),
    [[delivery.pullRequestUrl, delivery.branch]],
  );
}

t.test('a delivery that meets a passing fault is tried again unasked', async (t) => {
  const rig = await withLiveFix(t);
  rig.github.faults.push(rateLimit('POST'));
  t.match(await rig.deliver(), { status: 409, body: { reason: 'rate-limited' } });
  const fix = await rig.until(({ delivery }) => delivery);
  deliveredOnce(t, rig, fix);
  t.same(fix.deliveryProgress, { pending: false, tries: 2, refusal: null });

  const { length } = rig.github.requests;
  t.match(await rig.deliver(), { status: 200, body: { delivery: fix.delivery } });
  t.equal(rig.github.requests.length, length, 'asking again sends nothing');
});

t.test('a new daemon carries on with a delivery, once repair is switched on', async (t) => {
  const rig = await withLiveFix(t);
  const { site, repo, id } = rig;
  renameSync(repo.origin, `${repo.origin}.away`);
  t.match(await rig.deliver(), { status: 409, body: { reason: 'remote-unreachable' } });
  await rig.reload({ enabled: false });
  await site.stop('SIGKILL');
  renameSync(`${repo.origin}.away`, repo.origin);
  await site.start();
  const { stdout } = await site.cli('code-fix', 'show', id);
  t.same(repo.branches(), ['main']);

  // The pull request is opened and the answer lost, so the third daemon has to find it.
  rig.github.faults.push({ method: 'POST', drop: true });
  await rig.reload();
  await site.until(() => rig.github.pulls.length > 0);
  await site.stop('SIGKILL');
  await site.start();
  deliveredOnce(t, rig, await rig.until(({ delivery }) => delivery));
  t.match(stdout, /^Not delivered yet \(remote-unreachable\): /m);
});

t.test('the tries end at a fault that needs a person, after the fifth, and at a rollback', async (t) => {
  const rig = await withLiveFix(t);
  const { site, repo, github, id } = rig;
  const ended = async () => (await rig.until(({ deliveryProgress }) => !deliveryProgress.pending)).deliveryProgress;

  github.faults.push({ method: 'GET', status: 401 });
  t.match(await rig.deliver(), { status: 409, body: { reason: 'github-denied' } });
  t.match(await site.get(`/code-fixes/${id}`), { delivery: null, deliveryProgress: { pending: false, tries: 1 } });
  t.match((await site.cli('code-fix', 'show', id)).stdout, /^Not delivered \(github-denied\): /m);

  github.faults.push(...Array(4).fill(rateLimit('GET')));
  await rig.deliver();
  t.match(await ended(), { tries: 5, refusal: { reason: 'rate-limited' } });
  t.same(repo.branches(), ['main']);

  const other = await withLiveFix(t);
  other.github.faults.push(rateLimit('GET', 600));
  await other.deliver();
  await other.post('/targets/api/rollback', {});
  await other.until('rolled-back');
  await other.reload();
  const fix = await other.until(({ deliveryProgress }) => !deliveryProgress.pending);
  t.match(fix, { delivery: null, deliveryProgress: { refusal: { reason: 'rolled-back' } } });
  t.same(other.repo.branches(), ['main']);
});
