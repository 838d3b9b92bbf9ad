import { once } from 'node:events';
import { renameSync } from 'node:fs';
import { createServer } from 'node:http';
import t from 'tap';
import { createSite } from '../rigs/daemon.js';
import { frozen, signal } from '../rigs/processes.js';
import {
  allPages,
  fileProbe,
  kill,
  killAndRecover,
  LATE_TRIALS,
  left,
  preloading,
  probeRounds,
  restartDaemon,
  running,
  shell,
} from './children.js';

t.jobs = 2;

const HOUR_MS = 3_600_000;
const SHIFTED = preloading('shifted-clock.js');

function shiftClock(site, byMs) {
  site.write('clock-shift.new', String(byMs));
  renameSync(site.path('clock-shift.new'), site.path('clock-shift'));
}

t.test('a wall clock that steps an hour back and a day forward stalls nothing and refills no budget', async (t) => {
  const site = await createSite(t);
  const targets = { api: { ...shell('api'), probe: fileProbe('api') }, clock: { probe: fileProbe('clock') } };
  site.configure({ defaults: LATE_TRIALS, targets });
  shiftClock(site, 0);
  await site.start(SHIFTED);
  await killAndRecover(site, 'api');

  shiftClock(site, -HOUR_MS);
  await killAndRecover(site, 'api');
  t.ok(
    site.logs.some(({ time }) => time < Date.now() - HOUR_MS / 2),
    'the daemon saw the step',
  );

  shiftClock(site, 24 * HOUR_MS);
  await probeRounds(site, 'api', 3);
  t.equal(await left(site, 'api', 'exit'), 1);
  t.equal((await site.incident()).state, 'watching', 'the watch is not cut short');

  await restartDaemon(site, 'SIGKILL', SHIFTED);
  await killAndRecover(site, 'api');
  await kill(site, 'api');
  await site.hook.page('cap-reached');
  shiftClock(site, 48 * HOUR_MS);
  await probeRounds(site, 'clock', 5);
  t.equal(site.starts('api').length, 4);
  t.equal((await allPages(site)).length, 1);
});

t.test('a daemon that is suspended past the deadline of a probe looks afresh, and restarts nothing', async (t) => {
  const site = await createSite(t);
  let answer = (response) => response.end();
  let requests = 0;
  const server = createServer((request, response) => (requests++, answer(response)));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => server.close().closeAllConnections());
  const probe = { http: `http://127.0.0.1:${server.address().port}/`, every: '100ms', timeout: '2s', failures: 1 };
  site.configure({ targets: { api: { ...shell('api'), probe } } });
  const daemon = await site.start();
  const pid = await running(site, 'api');

  const held = await new Promise((resolve) => (answer = resolve));
  signal(daemon.pid, 'SIGSTOP');
  await site.until(() => frozen(daemon.pid));
  const overdueAt = performance.now() + 3000;
  answer = (response) => response.end();
  held.end();
  await site.until(() => performance.now() > overdueAt);
  const before = requests;
  signal(daemon.pid, 'SIGCONT');

  await site.until(() => requests >= before + 3);
  t.same(await site.incidents(), []);
  t.same(site.starts('api'), [pid]);
});

t.test('a daemon that is suspended past the deadline of a verification does not fail the attempt', async (t) => {
  const site = await createSite(t);
  // The probe that first sees `suspend` stops the daemon, and fails.
  const exec = 'if test -e suspend; then pid=$(cat suspend); rm suspend; kill -STOP $pid; exit 1; fi';
  const script = 'test -e armed && mv armed suspend; echo up > up; exec sleep 600';
  const probe = { exec: `${exec}; test ! -e armed`, every: '100ms', timeout: '20s', startup: '2s', failures: 100 };
  site.configure({ defaults: { verify: { timeout: '2s' } }, targets: { api: { ...shell('api', script), probe } } });
  const daemon = await site.start();
  await site.until(() => site.read('up'));
  site.write('armed', String(daemon.pid));
  signal(await running(site, 'api'), 'SIGKILL');

  await site.until(() => frozen(daemon.pid));
  const overdueAt = performance.now() + 3000;
  await site.until(() => performance.now() > overdueAt);
  signal(daemon.pid, 'SIGCONT');
  t.match((await site.incident({ state: 'watching' })).attempts, { length: 1, 0: { outcome: 'healthy' } });
  t.equal(site.starts('api').length, 2);
});
