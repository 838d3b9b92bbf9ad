import { readdirSync, readFileSync, statSync } from 'node:fs';
import t from 'tap';
import { createSite } from '../../rigs/daemon.js';
import { alive, frozen, signal } from '../../rigs/processes.js';
import { unprivileged } from '../../rigs/unprivileged.js';
import {
  allPages,
  calm,
  command,
  kill,
  killAndRecover,
  LATE_TRIALS,
  left,
  linesIn,
  running,
  shell,
  tagged,
} from '../../daemon/children.js';

t.jobs = 2;

const statusOf = (pid, field) => Number(RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`))[1]);

/** Notes in `overlaps` each process of an earlier instance that is still alive as this one starts. */
const NOTE_OVERLAPS = `for pid in $(cat members 2>/dev/null); do
  grep -qs '^State:.[^ZX]' /proc/$pid/status && echo $pid >> overlaps
done; echo $$ >> members`;

for (const [how, end] of Object.entries({ dies: kill, 'is restarted': (site) => command(site, 'restart', 'api') })) {
  t.test(`when a wrapper ${how}, a grandchild that holds the port and ignores SIGTERM goes first`, async (t) => {
    const site = await createSite(t);
    const { process: service, probe } = await site.service('inner');
    site.write(
      'deaf.cjs',
      `process.on('SIGTERM', () => {}); require('fs').appendFileSync('members', ' ' + process.pid + ' ');`,
    );
    const [node, script] = service.command;
    const wrapper = `${NOTE_OVERLAPS}; setsid '${node}' -r ./deaf.cjs '${script}' & wait`;
    const api = { ...shell('api', wrapper, { env: service.env, stop: { grace: '300ms' } }), probe };
    site.configure({ targets: { api } });
    await site.start();
    const first = await running(site, 'api');

    await end(site, 'api');
    await running(site, 'api', first);
    const [old, current, ...more] = site.starts('inner');
    t.notOk(alive(old));
    t.equal(await (await fetch(probe.http)).text(), String(current));
    t.same(more, []);
    t.equal(site.read('overlaps'), '');
  });
}

t.test('a child that writes 100 MB is not blocked, its log is rotated, and the daemon does not grow', async (t) => {
  const site = await createSite(t);
  const flood = `until test -e go; do sleep 0.05; done; yes ${'x'.repeat(99)} | head -c 100000000; touch flooded`;
  const logs = { maxSize: '1MiB', keep: 2 };
  site.configure({ targets: { api: shell('api', `${flood}; exec sleep 600`, { logs }) } });
  const daemon = await site.start();
  const pid = await running(site, 'api');
  const peakKib = statusOf(daemon.pid, 'VmHWM');

  site.write('go');
  const folder = site.path('.remedyd/logs');
  const sizes = () => readdirSync(folder).map((name) => statSync(`${folder}/${name}`, { throwIfNoEntry: false })?.size);
  await site.until(() => readdirSync(site.dir).includes('flooded'));
  await site.until(() => sizes().reduce((sum, size) => sum + size) < 4 * 2 ** 20);
  t.ok(readdirSync(folder).includes('api.log.1'));
  t.ok(statusOf(daemon.pid, 'VmHWM') - peakKib < 30 * 1024);
  t.same(site.starts('api'), [pid]);
});

t.test('a diagnosis and two restarts overlap, then a stop: one instance at a time, and then none', async (t) => {
  const site = await createSite(t);
  const slowToStop = `trap 'echo asked > stopping; until test -e may-stop; do sleep 0.05; done; exit' TERM`;
  const script = `${NOTE_OVERLAPS}; ${slowToStop}; echo yes > trapped; sleep 600 & wait`;
  const more = { env: { TAG: site.path('api') }, stop: { grace: '60s' } };
  site.configure({ targets: { api: shell('api', script, more), other: shell('other') } });
  await site.start();
  await site.until(() => site.read('trapped'));

  await site.diagnose({ target: 'api', class: 'crash' });
  await site.until(() => site.read('stopping'));
  const pending = [command(site, 'restart', 'api'), command(site, 'restart', 'api')];
  await killAndRecover(site, 'other');
  pending.push(command(site, 'stop', 'api'));
  await site.target('api', { state: 'stopping' });
  site.write('may-stop');
  await Promise.all(pending);

  await killAndRecover(site, 'other');
  t.match(await site.get('/targets/api'), { state: 'stopped', pid: null });
  t.same(tagged(site, 'api'), []);
  t.equal(site.starts('api').length, 1, 'what was pending started nothing');
  t.equal(site.read('overlaps'), '');
});

t.test('diagnoses and restarts that race never give two instances', async (t) => {
  const site = await createSite(t);
  const api = shell('api', `${NOTE_OVERLAPS}; exec sleep 600`, { env: { TAG: site.path('api') } });
  site.configure({ targets: { api } });
  await site.start();
  await running(site, 'api');
  for (let round = 0; round < 4; round++) {
    const restart = () => command(site, 'restart', 'api');
    await Promise.all([site.diagnose({ target: 'api', class: 'crash' }), restart(), restart()]);
  }
  await command(site, 'stop', 'api');
  t.ok(site.starts('api').length > 1);
  t.equal(site.read('overlaps'), '');
  t.same(tagged(site, 'api'), []);
});

t.test('a tree that was stopped with SIGSTOP is ended, and still gets to clean up', async (t) => {
  const site = await createSite(t);
  const script = `trap 'echo yes > cleaned; exit' TERM; sleep 600 & sleep 600 & wait`;
  site.configure({
    targets: { api: shell('api', script, { env: { TAG: site.path('api') }, stop: { grace: '10m' } }) },
  });
  await site.start();
  await site.until(() => tagged(site, 'api').length === 3);
  const tree = tagged(site, 'api');
  for (const pid of tree) signal(pid, 'SIGSTOP');
  await site.until(() => tree.every(frozen));

  await command(site, 'stop', 'api');
  t.same(tree.filter(alive), []);
  t.equal(site.read('cleaned'), 'yes\n');
});

t.test('evidence has the code or the signal, and the last 40 lines in 300 printable characters', async (t) => {
  const site = await createSite(t);
  site.write('noise', `${'long '.repeat(200)}\n\x1b[31mred\x1b[0m bell\x07 nul\x00 end\nno line end`);
  const script = 'test -e once && exec sleep 600; touch once; seq 1 100; cat noise >&2; exit 7';
  site.configure({ targets: { coded: shell('coded', script), killed: shell('killed') } });
  await site.start();
  await killAndRecover(site, 'killed');

  const [killed] = (await site.incident({ target: 'killed' })).evidence;
  t.strictSame([killed.code, killed.signal], [null, 'SIGKILL']);
  const [coded] = (await site.incident({ target: 'coded', state: 'watching' })).evidence;
  t.strictSame([coded.code, coded.signal, coded.lines.length, coded.lines[0]], [7, null, 40, '64']);
  const [long, coloured, last] = coded.lines.slice(-3);
  t.ok(long.length > 290 && long.length <= 300);
  t.match(coloured, /^red bell.* nul.* end$/);
  t.notMatch(coloured, /\p{Cc}/u);
  t.equal(last, 'no line end');
});

t.test('crashes are grouped by their first error line, which is shown only as evidence', async (t) => {
  const site = await createSite(t);
  const fault = `if test $(wc -l < api.starts) = 2; then echo 'RangeError: pears'; else echo 'TypeError: apples'; fi`;
  const script = `echo "starting as $$"; ${fault}; echo "Error: afterwards, $$"; exit 1`;
  site.configure({ defaults: { ...LATE_TRIALS, verify: { settle: '30s' } }, targets: { api: shell('api', script) } });
  await site.start();
  const page = await site.hook.page('cap-reached');

  const crashes = ({ evidence }) => evidence.reduce((sum, { count }) => sum + count, 0);
  await site.until(async () => crashes(await site.incident()) === 4);
  const groups = (await site.incident()).evidence.map(({ count, summary }) => `${count} ${summary}`);
  t.match(groups.sort(), [/^1 .*RangeError: pears$/, /^3 .*TypeError: apples$/]);
  t.equal((await site.incidents()).length, 1);
  t.notMatch(JSON.stringify([{ ...page, evidence: [] }, await site.incidents()]), /apples|pears/);
});

t.test('restart: always restarts a clean exit, and on-failure only a failure', async (t) => {
  const site = await createSite(t);
  const once = (name, code, restart) =>
    shell(name, `test -e ${name}.ran && exec sleep 600; touch ${name}.ran; exit ${code}`, { restart });
  site.configure({
    targets: {
      always: once('always', 0),
      done: once('done', 0, 'on-failure'),
      failed: once('failed', 3, 'on-failure'),
    },
  });
  await site.start();
  await site.target('done', { state: 'finished' });
  await site.incident({ target: 'always', state: 'watching' });
  await site.incident({ target: 'failed', state: 'watching' });
  await killAndRecover(site, 'failed');

  t.same(
    ['always', 'done', 'failed'].map((name) => site.starts(name).length),
    [2, 1, 3],
  );
  t.same((await site.get('/targets/done')).incidents, []);
  t.same(await allPages(site), []);
});

for (const name of ['SIGTERM', 'SIGINT']) {
  t.test(`${name} stops dependants first, and records no intent`, async (t) => {
    const site = await createSite(t);
    const polite = (name, lingerS) =>
      shell(name, `trap 'sleep ${lingerS}; echo ${name} >> ended; exit' TERM; echo up >> trapped; sleep 600 & wait`);
    const targets = {
      api: { ...polite('api', 0.15), dependsOn: 'db' },
      db: polite('db', 0),
      web: { ...polite('web', 0.3), dependsOn: 'api' },
    };
    site.configure({ targets });
    await site.start();
    await site.until(() => linesIn(site.read('trapped')).length === 3);

    t.equal(await site.stop(name), 0);
    t.same(linesIn(site.read('ended')), ['web', 'api', 'db']);
    t.same(Object.keys(targets).flatMap(site.starts).filter(alive), []);

    await site.start();
    for (const target of Object.keys(targets)) await running(site, target);
    t.same(await site.incidents(), []);
    t.equal(await left(site, 'db', 'exit'), 3);
  });
}

t.test('the supervisor needs no privilege to restart, adopt, shed and end a tree', async (t) => {
  const site = await createSite(t);
  const api = shell('api', 'setsid sleep 600 & echo $! > stray.$$; wait');
  site.configure({ targets: { api: { ...api, shed: { pause: 'batch' } }, batch: shell('batch') } });
  const user = await unprivileged(site);
  const daemon = await site.start(user);
  t.not(statusOf(daemon.pid, 'Uid'), 0);
  const pid = await killAndRecover(site, 'api');
  t.not(statusOf(pid, 'Uid'), 0);

  await site.stop('SIGKILL');
  await site.start(user);
  t.equal((await calm(site, 'api')).pid, pid);
  const batch = await running(site, 'batch');
  await site.diagnose({ target: 'api', class: 'contention' });
  await site.until(() => frozen(batch));
  const stray = Number(await site.until(() => site.read(`stray.${pid}`)));

  t.equal(await site.stop(), 0);
  t.same([pid, stray, batch].filter(alive), []);
});
