import { agentLine, noBubblewrap, SUITE } from '../repair/code-fix/rig.js';
import { DRIFTED, GOOD, ORDER } from '../repair/transforms/rig.js';
import { barriersIn, openTab, signIn } from '../rigs/browser.js';
import { createSite } from '../rigs/daemon.js';
import { freePort } from '../rigs/processes.js';
import { makeRepo } from '../rigs/repo.js';
import { handsOn } from './hands.js';

const APP = `import express from 'express';

const app = express();
app.post('/orders', (req, res) => {
  res.json({ customer: req.body.customerId.trim(), total: req.body.amount.toFixed(2) });
});
`;

export async function repairing(t, browser) {
  const site = await createSite(t);
  const repo = makeRepo(t, { 'app.js': APP });
  const buggy = makeRepo(t, { 'answer.txt': 'wrong\n', 'test/old.sh': 'true\n' });
  const schemas = { 'POST /orders': ORDER };
  const proxy = { listen: `127.0.0.1:${await freePort()}`, upstream: new URL(site.hook.url).origin };
  site.write('access.log');
  site.configure({
    repair: {
      investigation: { perDay: 0 },
      agent: { command: agentLine() },
      sandbox: { nice: 0, ...(noBubblewrap && { kind: 'none' }) },
    },
    targets: {
      shop: { proxy, repair: { schemas, repo: { path: repo.path } } },
      api: {
        process: { command: `cat answer.txt >> ${site.path('answers')}; exec sleep 600`, cwd: buggy.path },
        repair: { repo: { path: buggy.path }, fix: { test: SUITE } },
      },
      unmapped: { accessLog: 'access.log', repair: { schemas } },
    },
  });
  await site.start();
  const page = await openTab(browser);
  const { card, confirm, press, region, see, visit } = handsOn(page, site);
  await signIn(page, site);

  async function propose(target) {
    const { incident } = await site.diagnose({ target, class: 'ambiguous' });
    await site.api('POST', `/targets/${target}/samples`, { samples: [{ body: GOOD }, { body: DRIFTED }] });
    await visit(`/incidents/${incident}/repair`);
    await press('Propose a transform');
    await see('1 of 1 failing sample mended; 0 of 1 passing sample changed.');
    return async () => (await site.get(`/incidents/${incident}/transforms`)).proposals[0];
  }

  await t.test('a transform is reviewed, approved, delivered and switched on', async (t) => {
    const proposal = await propose('shop');
    await see('Copy /customer_id to /customerId');
    const { fingerprint, patch } = await proposal();
    const rows = await page
      .locator('table.beside tr')
      .evaluateAll((all) => all.map((row) => [...row.cells].map((cell) => cell.textContent)));
    const lines = patch.diff.files[0].hunks.flatMap((hunk) => hunk.lines);
    for (const [column, side] of ['oldLine', 'newLine'].entries()) {
      t.same(
        rows.filter((row) => row.length === 4 && row[2 * column]).map((row) => row.slice(2 * column, 2 * column + 2)),
        lines.filter((line) => line[side] !== null).map((line) => [String(line[side]), line.text]),
        `each ${side} is there, by its number`,
      );
    }
    t.same(await barriersIn(page), []);

    await visit('/');
    await card('transform').getByRole('link', { name: 'Open the repair' }).click();
    await confirm('Approve and deliver');
    await see('Pushed as');
    const { approval, delivery } = await proposal();
    t.match(approval, { actor: 'admin', candidate: fingerprint, patch: patch.fingerprint });
    t.ok(repo.branches().includes(delivery.branch));
    await confirm('Switch the stopgap on', { For: '10m' });
    await see('The proxy applies it until');
    await press('Switch the stopgap off');
    await site.until(async () => (await proposal()).stopgap === null);
  });

  await t.test('with no repository there is advice, and nothing that looks like code', async (t) => {
    const proposal = await propose('unmapped');
    await see('Suggested remediation');
    t.equal(await region('Transform').getByRole('table').count(), 0);
    await confirm('Reject', { Why: 'the partner is reverting it' });
    t.match(await proposal(), { state: 'rejected', rejection: { why: 'the partner is reverting it' } });
    await press('Reproduce the failure');
    await page.getByText('As it came, redacted').nth(1).waitFor();
    await confirm('Record a repair', { 'What was done': 'Told the partner' });
    await see('Told the partner', region('Repairs by hand'));
  });

  await t.test('a code fix is started, reviewed, deployed and rolled back', async (t) => {
    await site.until(async () => (await site.get('/targets/api/generations')).generations[0]?.verifiedAt);
    const { incident } = await site.diagnose({ target: 'api', class: 'ambiguous' });
    await visit(`/incidents/${incident}/repair`);
    await press('Fix it with the coding agent');
    const replaced = page.locator('table.beside tr', { hasText: 'wrong' });
    await replaced.waitFor();
    t.same(await replaced.locator('td').allInnerTexts(), ['1', 'wrong', '1', 'right'], 'old and new are side by side');
    await confirm('Approve and deploy');
    await site.until(() => site.read('answers') === 'wrong\nright\n');
    await press('Push as a branch');
    await see('Pushed as', region('Code fix'));
    await confirm('Roll back');
    await see('rolled back', region('Code fix'));
    await site.until(() => site.read('answers') === 'wrong\nright\nwrong\n');
  });

  t.same(page.faults, []);
  await page.context().close();
}
