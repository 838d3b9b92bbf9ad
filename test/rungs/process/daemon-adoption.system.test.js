import t from 'tap';
import { createSite } from '../../rigs/daemon.js';
import { alive, frozen, killShims, signal } from '../../rigs/processes.js';
import {
  allPages,
  command,
  fileProbe,
  killAndRecover,
  left,
  linesIn,
  outcomes,
  preloading,
  restartDaemon,
  running,
  shell,
  tagged,
} from '../../daemon/children.js';

t.jobs = 2;

t.test('after a kill -9 of the daemon there is one child, the same one, and its log has no gap', async (t) => {
  const site = await createSite(t);
  site.configure({ targets: { api: shell('api', 'n=0; while :; do echo $((n += 1)); sleep 0.02; done') } });
  await site.start();
  const pid = await running(site, 'api');
  const logged = () => linesIn(site.read('.remedyd/logs/api.log')).map(Number);
  const tenMoreLines = (count = logged().length + 10) => site.until(() => logged().length >= count);

  for (let round = 0; round < 2; round++) {
    await site.stop('SIGKILL');
    await tenMoreLines();
    await site.start();
    t.equal(await running(site, 'api'), pid);
  }
  await tenMoreLines();
  t.same(site.starts('api'), [pid]);
  t.ok(logged().every((number, index) => number === index + 1));
  t.same(await site.incidents(), []);
});

t.test('the exit of an adopted child is noticed, and counts as a failure', async (t) => {
  const site = await createSite(t);
  site.configure({ targets: { api: shell('api', 'echo last words; exec sleep 600', { restart: 'on-failure' }) } });
  await site.start();
  await site.until(() => site.read('.remedyd/logs/api.log') && site.read('.remedyd/children/api.json'));
  await restartDaemon(site);

  await killAndRecover(site, 'api');
  t.match((await site.incident()).evidence, [{ code: null, signal: 'SIGKILL', lines: ['last words'] }]);
  t.equal(site.starts('api').length, 2);
  t.equal(await left(site, 'api', 'exit'), 2);
});

t.test('a saved pid that now belongs to another process gets no signal, and the target counts as down', async (t) => {
  const site = await createSite(t);
  site.configure({ targets: { api: shell('api') } });
  await site.start();
  const pid = await running(site, 'api');
  const record = JSON.parse(await site.until(() => site.read('.remedyd/children/api.json')));
  await site.stop('SIGKILL');
  await killShims(site.stateDir);
  signal(pid, 'SIGKILL');
  const script = `trap 'echo signalled >> heard' TERM CONT; echo ready > heard; while :; do sleep 0.05; done`;
  const stranger = site.spawn('sh', ['-c', script], { detached: true });
  await site.until(() => site.read('heard') && !alive(pid));
  t.equal(record.pid, pid);
  site.write('.remedyd/children/api.json', JSON.stringify({ ...record, pid: stranger.pid }));

  await site.start();
  t.same(outcomes(await site.incident({ class: 'crash', state: 'watching' })), ['restart healthy']);
  t.not(await running(site, 'api', pid), stranger.pid);
  await site.stop();
  t.ok(alive(stranger.pid));
  t.equal(site.read('heard'), 'ready\n');
});

t.test('a child whose pid was never saved is not duplicated', async (t) => {
  const site = await createSite(t);
  site.configure({ targets: { api: shell('api', undefined, { env: { TAG: site.path('api') } }) } });
  await site.start();
  await running(site, 'api');
  await site.stop('SIGKILL');
  site.remove('.remedyd/children/api.json');
  await site.start();
  const pid = await running(site, 'api');
  t.same(tagged(site, 'api'), [pid]);
});

t.test('an attempt whose result died with the daemon is counted once, verified and finished', async (t) => {
  const site = await createSite(t);
  site.configure({ targets: { api: { ...shell('api'), probe: fileProbe('api') } } });
  const daemon = await site.start(preloading('dies-after-spawn.js'));
  await running(site, 'api');
  site.write('doomed');
  await site.diagnose({ target: 'api', class: 'crash' }).catch(() => 'the daemon may die before it answers');
  await daemon.closed;
  const successor = await site.until(() => site.starts('api')[1]);

  await site.start();
  const incident = await site.incident({ state: 'watching' });
  t.same(outcomes(incident), ['restart healthy']);
  t.ok(incident.timeline.some(({ reason }) => reason === 'uncertain'));
  t.equal(await running(site, 'api'), successor);
  t.equal(await left(site, 'api', 'restart'), 2);
  t.same(await allPages(site), []);
});

t.test('a restart that the death of the daemon cut in half is counted, and the target is not left down', async (t) => {
  const site = await createSite(t);
  const script = `trap 'kill -9 $(cat doomed); exit' TERM; echo yes > trapped; sleep 600 & wait`;
  site.configure({ targets: { api: { ...shell('api', script), probe: fileProbe('api') } } });
  const daemon = await site.start();
  const first = await running(site, 'api');
  await site.until(() => site.read('trapped'));
  site.write('doomed', String(daemon.pid));
  await site.diagnose({ target: 'api', class: 'crash' }).catch(() => 'the daemon may die before it answers');
  await daemon.closed;
  site.remove('doomed');

  await site.start();
  await site.incident({ state: 'watching' });
  t.same([first, await running(site, 'api')], site.starts('api'));
  t.equal(await left(site, 'api', 'restart'), 2);
});

t.test('a shed ends with the daemon dead: the paused go on, and the stopped are started', async (t) => {
  const site = await createSite(t);
  const api = { ...shell('api'), shed: { pause: 'paused', stop: 'stopped', for: '4s' } };
  site.configure({ targets: { api, paused: shell('paused'), stopped: shell('stopped') } });
  await site.start();
  const [paused, stopped] = [await running(site, 'paused'), await running(site, 'stopped'), await running(site, 'api')];
  const askedAt = performance.now();
  await site.diagnose({ target: 'api', class: 'contention' });
  await site.until(() => frozen(paused) && !alive(stopped));
  await site.stop('SIGKILL');

  await site.until(() => !frozen(paused) && site.starts('stopped').length === 2);
  t.ok(performance.now() - askedAt > 3900, 'and not before its time');
  const successor = site.starts('stopped')[1];
  await site.start();
  t.same([await running(site, 'paused'), await running(site, 'stopped')], [paused, successor]);
  t.same(
    (await site.incidents()).map(({ target }) => target),
    ['api'],
    'being shed is no illness',
  );
});

t.test('a stop lasts through restarts of the daemon and through diagnoses, until a start', async (t) => {
  const site = await createSite(t);
  site.configure({ targets: { api: shell('api'), other: shell('other') } });
  await site.start();
  const pid = await running(site, 'api');
  await command(site, 'stop', 'api');

  for (const how of ['SIGKILL', 'SIGTERM']) {
    await restartDaemon(site, how);
    await site.diagnose({ target: 'api', class: 'crash' });
    await site.incident({ target: 'api', reason: 'stopped' });
    await killAndRecover(site, 'other');
    t.equal((await site.get('/targets/api')).state, 'stopped');
    t.same(site.starts('api'), [pid]);
  }
  await command(site, 'start', 'api');
  t.ok(alive(await running(site, 'api', pid)));
});

const KEEPS = {
  'onShutdown: keep': [{ onShutdown: 'keep' }, (site) => site.stop()],
  'shutdown --keep': [{}, async (site) => (await site.cli('shutdown', '--keep')).code],
};
for (const [name, [config, shutDown]] of Object.entries(KEEPS)) {
  t.test(`${name} leaves the children for the next daemon`, async (t) => {
    const site = await createSite(t);
    site.configure({ ...config, targets: { api: shell('api') } });
    const daemon = await site.start();
    const pid = await running(site, 'api');
    t.same([await shutDown(site), await daemon.closed], [0, 0]);
    t.ok(alive(pid));

    await site.start();
    t.equal(await running(site, 'api'), pid);
    t.same(await site.incidents(), []);
  });
}
