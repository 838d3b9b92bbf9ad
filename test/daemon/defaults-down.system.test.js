// What becomes of a service that is down, with nothing shortened or turned off. The tests mostly wait, so all run at once.
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import t from 'tap';
import { alive } from '../rigs/processes.js';
import { allPages, preloading, running, shell } from './children.js';
import { attemptsOn, defaultSite, listenOn, pageFor, portOf, reasonsOf, serving, statusAt } from './defaults.js';

t.jobs = 12;
t.setTimeout(600_000);

const HOUR_MS = 3_600_000;
const TRIAL_WAIT_MS = 15_000;

/** Ends a fault, waits until a client is served, and checks why and how soon the daemon made the start that served. */
async function recovers(t, site, api, endFault, { reason, withinMs }) {
  await endFault();
  const endedAt = Date.now();
  await serving(site, api);
  t.comment(`${t.name}: ${Date.now() - endedAt} ms`);
  const last = (await attemptsOn(site, 'api')).at(-1);
  t.equal(last.reason, reason);
  // Two seconds of each goal are left for the service's own start, which is as slow as the machine is busy.
  t.ok(last.at - endedAt <= withinMs - 2000, `it was started ${last.at - endedAt} ms after the fault ended`);
  await site.incident({ target: 'api', state: 'watching' });
}

const BY_TRIAL = { reason: 'trial', withinMs: 20_000 };
const BY_CHANGE = { reason: 'known-change', withinMs: 7000 };

/** The service behind a script that can be broken and mended. */
async function scripted(site) {
  const { process: own, probe } = await site.service('api');
  return {
    api: { process: { ...own, command: ['sh', 'start.sh'] }, probe },
    spoil: (note = '') => site.write('start.sh', `echo $$ >> api.starts; exit 1 # ${note}\n`),
    mend: () => site.write('start.sh', `exec ${own.command.map((word) => `'${word}'`).join(' ')}\n`),
  };
}

t.test('a fault that spends the cap and ends unseen is outlived by a trial, and all views say so', async (t) => {
  const site = await defaultSite(t);
  const api = await site.service('api');
  site.configure({ targets: { api } });
  await site.start();
  await serving(site, api);
  const brokenAt = Date.now();
  site.write('api.crash');

  const page = await pageFor(site, 'cap-reached');
  t.match(page.summary, /at most 3 in 10m; it is down since \S+Z; next trial in \S+, at \S+Z/);
  const waiting = await site.target('api', ({ nextTrialAt }) => nextTrialAt);
  const before = await attemptsOn(site, 'api');
  t.match(waiting, { state: 'down', budgets: { exit: { left: 0, max: 3 } } });
  t.ok(Date.parse(waiting.downSince) >= brokenAt - 100 && Date.parse(waiting.downSince) <= before[0].at + 100);
  t.equal(Math.round((Date.parse(waiting.nextTrialAt) - before.at(-1).at) / 1000), TRIAL_WAIT_MS / 1000);
  const { stdout } = await site.cli('status');
  t.match(stdout, /api is down since \S+Z .*next trial in/);
  t.match(stdout, '3 of 3 restarts used');

  // The worst moment for it to end is just after a trial has failed.
  await site.incident(({ attempts }) => attempts[4]?.outcome === 'failed');
  await recovers(t, site, api, () => site.remove('api.crash'), BY_TRIAL);
  t.match(await site.hook.resolution(), { resolves: [page.id] });
  t.same(await allPages(site), [page]);
  t.has(await site.target('api'), { downSince: null, nextTrialAt: null });
  t.notMatch((await site.cli('status')).stdout, 'is down');
});

t.test('a port that was held is named in the page, and the service returns once it is free', async (t) => {
  const site = await defaultSite(t);
  const api = await site.service('api');
  const release = await listenOn(t, portOf(api));
  site.configure({ targets: { api } });
  await site.start();

  const page = await pageFor(site, 'cap-reached');
  t.match(page.summary, `port ${portOf(api)} is taken by another process: end that process`);
  await recovers(t, site, api, release, BY_CHANGE);
  t.same(await allPages(site), [page]);
});

t.test('a script that is mended is run at once', async (t) => {
  const site = await defaultSite(t);
  const { api, spoil, mend } = await scripted(site);
  spoil();
  site.configure({ targets: { api } });
  await site.start();
  await pageFor(site, 'cap-reached');
  await recovers(t, site, api, mend, BY_CHANGE);
});

t.test('a service that died of a declared dependency returns with it', async (t) => {
  const site = await defaultSite(t);
  const api = { ...(await site.service('api')), dependsOn: ['db'] };
  const port = portOf(await site.service('db'));
  const stopDatabase = await listenOn(t, port);
  site.configure({ targets: { api, db: { probe: { tcp: `127.0.0.1:${port}` } } } });
  await site.start();
  await serving(site, api);

  await stopDatabase();
  site.write('api.crash');
  await site.until(() => site.hook.pages().some(({ incident }) => incident.target === 'db'));
  const { attempts } = await site.incident({ target: 'api', reason: 'dependency-down' });
  await site.incident((each) => each.target === 'api' && each.attempts[attempts.length]?.outcome === 'failed');
  const bringBack = () => (site.remove('api.crash'), listenOn(t, port));
  await recovers(t, site, api, bringBack, BY_CHANGE);
  t.same(
    (await allPages(site)).map(({ incident }) => incident.target),
    ['db'],
  );
});

t.test('after the code is mended, shutdown and run bring the service back', async (t) => {
  const site = await defaultSite(t);
  const api = await site.service('api');
  site.write('api.crash');
  site.configure({ targets: { api } });
  const daemon = await site.start();
  await pageFor(site, 'cap-reached');

  t.equal((await site.cli('shutdown')).code, 0);
  await daemon.closed;
  // The command does not name this file, so only the new start of the daemon can be the news.
  site.remove('api.crash');
  await site.start();
  const { timeline } = await site.incident({ state: 'watching' });
  t.equal(await statusAt(api.probe.http), 200);
  const { time } = site.logs.findLast(({ url }) => url);
  const { at } = timeline.findLast(({ state }) => state === 'acting');
  t.ok(Date.parse(at) - time <= 5000, 'it waits for no trial');
});

t.test('a script that keeps changing and never works makes no loop', async (t) => {
  const site = await defaultSite(t);
  const { api, spoil } = await scripted(site);
  spoil();
  site.configure({ targets: { api } });
  await site.start();
  await pageFor(site, 'cap-reached');

  // Slow enough for each edit to count as finished.
  let edits = 0;
  const editor = setInterval(() => spoil(++edits), 1500);
  t.teardown(() => clearInterval(editor));
  await site.until(() => edits >= 30);
  clearInterval(editor);

  const pastCap = (await attemptsOn(site, 'api')).slice(3);
  const early = pastCap.filter(({ reason }) => reason === 'known-change');
  t.ok(early.length >= 1 && early.length <= 4, `${edits} edits brought ${early.length} trials forward`);
  t.ok(pastCap.length >= 5, 'trials go on');
  for (let index = 3; index < pastCap.length; index++) {
    t.ok(pastCap[index].at - pastCap[index - 1].at >= TRIAL_WAIT_MS - 100, 'and are spaced again');
  }
  t.same(reasonsOf(await allPages(site)), ['cap-reached']);
});

t.test('a fault that never ends gets one page and at most 30 starts in an hour, through kills', async (t) => {
  const site = await defaultSite(t);
  const options = preloading('skipped-time.js');
  site.write('api.crash');
  site.configure({ targets: { api: shell('api') } });
  let skippedMs = 0;
  site.write('time-skipped', '0');
  await site.start(options);
  await pageFor(site, 'cap-reached');
  await allPages(site);
  const { downSince } = await site.get('/targets/api');

  // The hour passes while no daemon runs: each is killed, and the next starts just before the trial is due.
  const nextTrial = async (after) => {
    const isLater = ({ nextTrialAt }) => Date.parse(nextTrialAt) > after + 1000;
    return Date.parse((await site.target('api', isLater)).nextTrialAt);
  };
  for (let dueAt = await nextTrial(0); dueAt < Date.parse(downSince) + HOUR_MS;) {
    const { length } = site.starts('api');
    await site.stop('SIGKILL');
    skippedMs = Math.max(skippedMs, dueAt - 1000 - Date.now());
    site.write('time-skipped', String(skippedMs));
    await site.start(options);
    const next = await nextTrial(dueAt);
    const last = (await attemptsOn(site, 'api')).at(-1);
    t.same([site.starts('api').length, last.reason, last.at >= dueAt - 100], [length + 1, 'trial', true]);
    // A daemon that starts late makes the starts fewer, so the spacing is checked too.
    const spacingMs = Math.min(Math.max((last.at - Date.parse(downSince)) / 4, TRIAL_WAIT_MS), 300_000);
    t.ok(Math.abs(next - last.at - spacingMs) < 1000, `the next trial is ${next - last.at} ms later`);
    dueAt = next;
  }

  const { length } = site.starts('api');
  t.comment(`${length} starts`);
  t.ok(length <= 30, `${length} starts`);
  const [page, ...reminders] = await allPages(site);
  t.same(
    reminders.map(({ repeats }) => repeats),
    [page.id],
    'nobody acknowledged the one page, so it was repeated after half an hour',
  );
  const { downSince: stillSince } = await site.get('/targets/api');
  t.ok(Math.abs(Date.parse(stillSince) - Date.parse(downSince)) < 1000, 'it is one outage');
});

t.test('children that were stopped while the state disk was full are started by the next daemon', async (t) => {
  const site = await defaultSite(t);
  mkdirSync(site.stateDir);
  if (spawnSync('mount', ['-t', 'tmpfs', '-o', 'size=1m', 'tmpfs', site.stateDir]).status !== 0)
    return t.pass('this machine cannot make a full disk', { skip: true });
  t.teardown(() => execFileSync('umount', ['-l', site.stateDir]));
  const names = ['api', 'worker'];
  site.configure({ targets: { api: shell('api'), worker: shell('worker'), noisy: {} } });
  await site.start();
  const pids = () => Promise.all(names.map((name) => running(site, name)));
  await pids();

  t.throws(() => writeFileSync(site.path('.remedyd/filler'), Buffer.alloc(2 << 20)), { code: 'ENOSPC' });
  // The last block of the journal may still have room, which this evidence takes up.
  await site.diagnose({ target: 'noisy', class: 'ambiguous', evidence: Array(40).fill('word '.repeat(50)) });
  await pageFor(site, 'state-unwritable');

  for (const disk of ['still full', 'freed']) {
    const stopped = await pids();
    await site.stop();
    t.same(stopped.filter(alive), []);
    if (disk === 'freed') site.remove('.remedyd/filler');
    await site.start({ ready: false });
    t.same((await pids()).filter(alive).length, names.length, `with the disk ${disk}`);
    const crashes = (await site.incidents()).filter(({ target }) => names.includes(target));
    t.same(crashes, [], 'the stops are not taken for crashes');
  }
  t.equal(site.starts('api').length, 3);
});
