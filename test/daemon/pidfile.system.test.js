import { utimesSync } from 'node:fs';
import t from 'tap';
import { createSite } from '../rigs/daemon.js';
import { alive, signal } from '../rigs/processes.js';
import { started } from './orchestrator.js';

t.jobs = 2;
const START = 'sleep 600 & echo $! > app.pid; echo $! >> app.starts';

/** A daemon beside a process that was started before it, the way an init script does. */
async function beside(t, target, prepare) {
  const site = await createSite(t);
  site.spawn('sh', ['-c', START], { stdio: 'ignore' });
  const [pid] = await started(site, 'app');
  prepare?.(site);
  site.configure({ targets: { app: { pidfile: 'app.pid', ...target } } });
  await site.start();
  return { site, pid };
}

t.test('the death of a process that the daemon did not start is seen, and mended through a rung', async (t) => {
  const { site, pid } = await beside(t, { exec: { restart: START } });
  await site.target('app');
  signal(pid, 'SIGKILL');
  const incident = await site.incident({ state: 'watching' });
  t.match(incident, { class: 'crash', attempts: [{ actuator: 'exec', outcome: 'healthy' }] });
  await site.stop();
  t.same(site.starts('app').map(alive), [false, true], 'a shutdown leaves it running');
});

t.test('with no rung its death pages, and its return resolves the page', async (t) => {
  const { site, pid } = await beside(t, {});
  await site.target('app');
  signal(pid, 'SIGKILL');
  t.match(await site.hook.page('no-rung'), { incident: { target: 'app' } });
  site.spawn('sh', ['-c', START], { stdio: 'ignore' });
  await site.hook.resolution();
});

t.test('a pid that is younger than its file belongs to a stranger', async (t) => {
  const age = (site) => utimesSync(site.path('app.pid'), 1e9, 1e9);
  const { site, pid } = await beside(t, { exec: { restart: START } }, age);
  await site.incident({ class: 'crash', state: 'watching' });
  t.ok(alive(pid), 'who is left alone');
});
