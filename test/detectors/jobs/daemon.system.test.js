import { mkdirSync, renameSync, statSync } from 'node:fs';
import t from 'tap';
import { Schedule } from '../../../dist/detectors/jobs/schedule.js';
import { createSite } from '../../rigs/daemon.js';
import { alive, signal } from '../../rigs/processes.js';
import { allPages, linesIn, preloading, restartDaemon } from '../../daemon/children.js';

t.jobs = 5;

const SECONDLY = '* * * * * *';
const YEARLY = '0 0 29 2 *';
const HOUR_MS = 3_600_000;
const SHIFTED = preloading('shifted-clock.js');

const targetsOf = (jobs) =>
  Object.fromEntries(Object.entries(jobs).map(([name, job]) => [name, { job: { schedule: SECONDLY, ...job } }]));
/** Notes its pid, and goes on until <name>.go exists. */
const waiting = (name, code = 0) =>
  `echo $$ >> ${name}.starts; until test -e ${name}.go; do sleep 0.1; done; exit ${code}`;
const runs = (site, name, count) => site.until(() => site.starts(name).length >= count);
const factsOf = async (site, name) => (await site.get(`/targets/${name}`)).detectors.job;
const evidenceOf = async (site, target) => JSON.stringify((await site.incident({ target })).evidence);
const checkIn = (site, name, body) => site.api('POST', `/jobs/${name}/checkin`, body);
const skipped = (site, name, from = 0) =>
  site.until(() => site.logs.slice(from).some(({ msg }) => msg.startsWith(`${name} is still running`)));

async function start(t, jobs, { clock } = {}) {
  const site = await createSite(t);
  site.configure({ targets: targetsOf(jobs) });
  if (clock) setClock(site, clock);
  await site.start(clock && SHIFTED);
  return site;
}

function setClock(site, time) {
  site.write('clock-shift.new', String(Date.parse(time) - Date.now()));
  renameSync(site.path('clock-shift.new'), site.path('clock-shift'));
}

t.test('the time limit ends a job that ignores SIGTERM, and no run leaves anything behind', async (t) => {
  const site = await start(t, {
    deaf: {
      command: 'trap "" TERM; sleep 600 & echo $! $$ | tr " " "\\n" >> deaf.starts; wait',
      timeout: '1s',
      failures: 1,
    },
    meek: { command: 'trap "exit 0" TERM; sleep 600 & wait', timeout: '1s', failures: 1 },
    litter: { command: 'sleep 600 & echo $! >> litter.starts' },
    orphan: { command: 'echo $PPID $$ | tr " " "\\n" >> orphan.starts; exec sleep 600', failures: 1 },
    flood: { command: `head -c 25000000 /dev/zero; ${waiting('flood')}` },
  });
  await runs(site, 'orphan', 2);
  signal(site.starts('orphan')[0], 'SIGKILL');
  t.match(await evidenceOf(site, 'orphan'), /ended with no status/);
  for (const name of ['deaf', 'meek']) t.match(await evidenceOf(site, name), /ran past its time limit of 1s/);
  const pids = ['deaf', 'litter', 'orphan'].flatMap((name) => site.starts(name).slice(0, 2));
  await site.until(() => !pids.some(alive));
  await site.until(() => site.starts('flood').length > 0 && statSync(site.path('.remedyd/logs/flood.log')).size < 25e6);
  t.equal((await site.incidents()).length, 3);
});

t.test('one failure is nothing; three are one incident and one page, closed by the next success', async (t) => {
  const failing = (name, times) => `echo 1 >> ${name}.starts; echo oops; test $(wc -l < ${name}.starts) -gt ${times}`;
  const site = await start(t, { a: { command: failing('a', 1) }, b: { command: failing('b', 3) } });
  const page = await site.hook.page();
  t.match(await site.hook.resolution(), { resolves: [page.id] });
  await runs(site, 'a', 3);
  t.match(await site.incidents(), { length: 1, 0: { target: 'b', state: 'resolved', attempts: { length: 0 } } });
  t.match(await evidenceOf(site, 'b'), /exited with code 1.*oops/);
  t.equal((await allPages(site)).length, 1);
});

t.test('no run overlaps another across a kill -9, and the next daemon learns the result', async (t) => {
  const site = await start(t, {
    long: { command: waiting('long', 7), failures: 1 },
    brief: { command: waiting('brief', 8), failures: 1 },
  });
  for (const name of ['long', 'brief']) await Promise.all([runs(site, name, 1), skipped(site, name)]);
  await site.stop('SIGKILL');
  site.write('brief.go');
  await site.until(() => !alive(site.starts('brief')[0]));
  const from = site.logs.length;
  await site.start();
  await skipped(site, 'long', from);
  t.equal(site.starts('long').length, 1);
  site.write('long.go');
  t.match(await evidenceOf(site, 'long'), /exited with code 7/);
  t.match(await evidenceOf(site, 'brief'), /exited with code 8/);
});

t.test('a run that the stored state knows nothing of is not overlapped either', async (t) => {
  const site = await start(t, { long: { command: waiting('long') } });
  await Promise.all([runs(site, 'long', 1), skipped(site, 'long')]);
  await site.stop('SIGKILL');
  renameSync(site.path('.remedyd'), site.path('before'));
  mkdirSync(site.stateDir, { mode: 0o700 });
  renameSync(site.path('before/jobs'), site.path('.remedyd/jobs'));
  const from = site.logs.length;
  await site.start();
  await skipped(site, 'long', from);
  t.equal(site.starts('long').length, 1);
});

t.test('check-ins by HTTP and by command count failures across a restart', async (t) => {
  const site = await start(t, { far: { schedule: YEARLY } });
  t.equal((await checkIn(site, 'nobody')).status, 404);
  t.equal((await checkIn(site, 'far', { status: 'fine' })).status, 400);
  t.equal((await checkIn(site, 'far', { status: 'failed' })).status, 200);
  t.same(await site.incidents(), []);
  await restartDaemon(site);
  t.match(await site.cli('checkin', 'far', '--failed', '--summary', 'no tape'), { code: 0 });
  const page = await site.hook.page();
  t.match(await evidenceOf(site, 'far'), /no tape/);
  await checkIn(site, 'far');
  t.match(await site.hook.resolution(), { resolves: [page.id] });
  t.match(await factsOf(site, 'far'), { failures: 0, lastResult: 'ok' });
});

t.test('runs in a time zone: made late within the grace, missed beyond it, and never twice', async (t) => {
  const daily = { schedule: '0 3 * * *', timezone: 'Asia/Tokyo' };
  const jobs = {
    strict: { ...daily, command: 'echo 1 >> strict.starts' },
    lenient: { ...daily, command: 'echo 1 >> lenient.starts', grace: '2h' },
    far: { ...daily, grace: '1s' },
  };
  const site = await start(t, jobs, { clock: '2031-01-10T17:00:00Z' });
  t.equal(Date.parse((await factsOf(site, 'strict')).nextRun), Date.parse('2031-01-10T18:00:00Z'));
  await site.stop();
  setClock(site, '2031-01-10T19:00:00Z');
  await site.start(SHIFTED);
  t.match(await evidenceOf(site, 'strict'), /due at 2031-01-10T18:00:00.* was not made/);
  t.match(await evidenceOf(site, 'far'), /did not check in within 1s/);
  await checkIn(site, 'far');
  await site.incident({ target: 'far', state: 'resolved' });
  await site.logged(/a run of lenient succeeded/);

  await site.stop();
  setClock(site, '2031-01-10T17:59:59Z');
  await site.start(SHIFTED);
  t.equal(Date.parse((await factsOf(site, 'lenient')).nextRun), Date.parse('2031-01-11T18:00:00Z'));
  t.same([site.starts('strict').length, site.starts('lenient').length, (await site.incidents()).length], [0, 1, 2]);
});

t.test('a wall clock that jumps misses and doubles nothing', async (t) => {
  const jobs = {
    daily: { schedule: '0 3 * * *', timezone: 'UTC', command: waiting('daily') },
    beat: { command: 'echo 1 >> beat.starts' },
    far: { schedule: '0 3 * * *', timezone: 'UTC', grace: '1s' },
  };
  const site = await start(t, jobs, { clock: '2031-01-10T02:00:00Z' });
  site.write('daily.go');
  await runs(site, 'beat', 1);
  setClock(site, '2031-01-10T04:00:00Z');
  await site.logged(/a run of daily succeeded/);
  await site.until(async () => (await factsOf(site, 'far')).nextRun.startsWith('2031-01-11'));
  setClock(site, '2031-01-10T02:59:59Z');
  await runs(site, 'beat', site.starts('beat').length + 4);
  t.equal(site.starts('daily').length, 1);
  t.same(await site.incidents(), []);
});

t.test('an intent pauses runs and excuses check-ins', async (t) => {
  const beating = (name) => ({ command: `echo 1 >> ${name}.starts` });
  const site = await start(t, { beat: beating('beat'), held: { schedule: YEARLY }, far: { schedule: YEARLY } });
  for (const name of ['held', 'far']) t.match(await site.cli('intent', name, 'stopped'), { code: 0 });
  const jobs = { beat: beating('beat'), held: { ...beating('held'), grace: '3s' }, far: { grace: '1s' } };
  site.configure({ targets: targetsOf(jobs) });
  await site.api('POST', '/reload');
  await runs(site, 'beat', site.starts('beat').length + 5);
  t.same(site.starts('held'), []);
  await site.cli('intent', 'held', 'running');
  await runs(site, 'held', 1);
  t.same(await site.incidents(), []);
});

t.test('what cannot be run or recorded is a failure with its cause, and secrets stay out of it', async (t) => {
  const secret = 'correct-horse-battery-staple';
  const site = await start(t, {
    absent: { command: ['./absent.sh'] },
    lost: { command: 'true', cwd: 'nowhere' },
    leaky: { command: 'echo "login with $DB_PASSWORD"; exit 1', env: { DB_PASSWORD: secret } },
    vandal: {
      command: 'cd .remedyd; for f in logs/vandal.log jobs/vandal.status; do rm $f; ln -s ${f#*/} $f; done; exit 3',
      failures: 1,
    },
  });
  t.match(await evidenceOf(site, 'absent'), /command not found.*absent\.sh/);
  t.match(await evidenceOf(site, 'lost'), /nowhere does not exist/);
  t.match(await evidenceOf(site, 'vandal'), /exited with code 3/);
  await site.logged(/a run of vandal failed: it could not be started/);
  const evidence = await evidenceOf(site, 'leaky');
  t.match(evidence, /login with/);
  await site.until(() => site.hook.pages().some(({ incident }) => incident.target === 'leaky'));
  t.notMatch(JSON.stringify([evidence, site.hook.messages, site.logs]), secret);

  await site.until(() => {
    try {
      site.remove('.remedyd/jobs');
      site.write('.remedyd/jobs');
      return true;
    } catch {
      return false;
    }
  });
  await site.logged(/a run of absent failed: it could not be started/);
  t.equal(await site.stop(), 0);
});

t.test('a reload keeps a run going, and a removal or a shutdown asks it to end', async (t) => {
  const polite = (name) => ({ command: `trap "echo ${name} >> asked; exit" TERM; ${waiting(name)}` });
  const site = await start(t, { kept: polite('kept'), gone: polite('gone'), far: { schedule: YEARLY, failures: 1 } });
  for (const name of ['kept', 'gone']) await runs(site, name, 1);
  await checkIn(site, 'far', { status: 'failed' });
  await site.hook.page();
  site.configure({ targets: { ...targetsOf({ kept: { ...polite('kept'), timeout: '2h' } }), far: {} } });
  await site.api('POST', '/reload');
  await skipped(site, 'kept', site.logs.length);
  await site.until(() => !alive(site.starts('gone')[0]));
  await site.hook.resolution();
  t.same(site.starts('kept').map(alive), [true]);
  await site.stop();
  t.same(linesIn(site.read('asked')), ['gone', 'kept']);
});

t.test('summer time drops and repeats no daily run, and no answer lies in the past', async (t) => {
  const inParis = (schedule) => new Schedule({ schedule, timezone: 'Europe/Paris' });
  for (const day of ['2031-03-29', '2031-10-25']) {
    const fromMs = Date.parse(`${day}T12:00:00Z`);
    const daily = inParis('30 2 * * *');
    const firstMs = daily.after(fromMs);
    t.ok(firstMs - fromMs < 24 * HOUR_MS);
    t.ok(daily.after(firstMs) - firstMs >= 23 * HOUR_MS);
    const often = inParis('*/10 * * * *');
    const times = Array.from({ length: 48 }, (_, n) => fromMs + 11 * HOUR_MS + n * 300_000);
    t.ok(times.every((ms) => often.after(ms) > ms && often.after(ms) - ms <= 1.25 * HOUR_MS));
  }
});
