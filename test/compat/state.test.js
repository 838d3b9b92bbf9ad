import { cpSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { createSite } from '../rigs/daemon.js';
import { readJson, releases, startAfterBoot } from './releases.js';

for (const { name, folder } of releases()) {
  t.test(`the state that ${name} left, killed in the middle of its work, opens whole`, async (t) => {
    const site = await createSite(t);
    const { answers, session } = readJson(folder, 'expected.json');
    cpSync(join(folder, 'state'), site.stateDir, { recursive: true });
    cpSync(join(folder, 'remedyd.yaml'), site.file);
    site.write('reopened');
    await startAfterBoot(site);

    for (const [path, answer] of Object.entries(answers)) t.has(await site.get(path), answer, path);
    t.notOk(existsSync(join(site.stateDir, 'damaged')), 'nothing was set aside');
    t.match(await site.target('looping', { state: 'down' }), { budgets: { exit: { left: 0 } } });
    t.match(await site.target('stopped', { state: 'stopped' }), { pid: null });
    t.match(await site.target('held'), { hold: { actor: 'admin', why: 'a migration' } });

    const [running] = answers['/targets/pinned/generations'].generations.filter(({ running }) => running);
    t.match(await site.target('pinned'), { pinned: true, generation: running.id }, 'a stored generation is started');

    const plan = await site.incident({ target: 'store', state: 'resolved' });
    t.same(
      [plan.attempts[0].resumed, site.read('tidy.steps')],
      [true, 'verify\n'],
      'a plan goes on from its checkpoint',
    );

    t.match((await site.hook.page('needs-approval')).incident, { target: 'asking' }, 'an undelivered page goes out');
    t.match(await site.diagnose({ id: 'd-1', source: 'orchestrator', target: 'asking', class: 'crash' }), {
      duplicate: true,
    });
    t.same(
      site.hook.pages().map(({ incident }) => incident.target),
      ['asking'],
      'and no other goes out again',
    );

    const signedIn = await fetch(`${site.url}/api/v1/session`, {
      headers: { authorization: `Bearer ${session.token}` },
    });
    t.equal(
      signedIn.status,
      Date.parse(session.expiresAt) > Date.now() ? 200 : 401,
      'a session lasts until it expires',
    );
  });
}
