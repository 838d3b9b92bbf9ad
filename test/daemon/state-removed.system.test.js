import { existsSync, renameSync, rmSync } from 'node:fs';
import t from 'tap';
import { createSite } from '../rigs/daemon.js';
import { alive, signal } from '../rigs/processes.js';
import { killAndRecover, left, running, shell } from './children.js';

t.jobs = 2;

async function supervising(t) {
  const site = await createSite(t);
  site.usual = {};
  site.configure({ targets: { api: shell('api') } });
  const first = await site.start();
  await running(site, 'api');
  return { site, first };
}

const LOSSES = {
  removed: (site) => rmSync(site.stateDir, { recursive: true, maxRetries: 5 }),
  moved: (site) => renameSync(site.stateDir, site.path('elsewhere')),
};

for (const [how, lose] of Object.entries(LOSSES)) {
  t.test(`a daemon whose state folder is ${how} makes it again, and keeps others out`, async (t) => {
    const { site, first } = await supervising(t);
    const pid = await killAndRecover(site, 'api');
    const [token, budget] = [site.read('.remedyd/token'), await left(site, 'api', 'exit')];
    // Frozen, so that it cannot write into a folder that is half removed.
    signal(first.pid, 'SIGSTOP');
    lose(site);
    signal(first.pid, 'SIGCONT');
    await site.logged(/state can be written again/);
    t.equal(site.read('.remedyd/token'), token);
    t.match(await site.cli('run'), { code: 1, stderr: `in use by another remedyd (pid ${first.pid})` });
    t.match(await site.cli('status'), { code: 0 });
    await site.until(() => existsSync(site.path('.remedyd/children/api.json')));

    await site.stop('SIGKILL');
    await site.start();
    t.same([await running(site, 'api'), await left(site, 'api', 'exit')], [pid, budget]);
    t.notMatch(site.logs.map(({ msg }) => msg).join('\n'), /state was lost/);
  });
}

for (const crashed of [false, true]) {
  t.test(
    `it gives way to a daemon that came first${crashed ? ', and does not restart what died meanwhile' : ''}`,
    async (t) => {
      const { site, first } = await supervising(t);
      // Frozen, so that the second is sure to come first.
      signal(first.pid, 'SIGSTOP');
      LOSSES.removed(site);
      const second = await site.start();
      const pid = crashed ? await killAndRecover(site, 'api') : await running(site, 'api');
      signal(first.pid, 'SIGCONT');
      t.equal(await first.closed, 1);
      await site.logged(new RegExp(`another remedyd \\(pid ${second.pid}\\).*gave way`));
      t.same([alive(pid), site.starts('api').length], [true, crashed ? 2 : 1]);
      t.match(JSON.parse((await site.cli('status', '--json')).stdout), { pid: second.pid, stateFailure: null });

      const next = await killAndRecover(site, 'api');
      t.same(site.starts('api').filter(alive), [next]);
      await site.stop('SIGKILL');
      await site.start();
      t.equal(await running(site, 'api'), next);
      t.notMatch(site.logs.map(({ msg }) => msg).join('\n'), /state was lost/);
    },
  );
}
