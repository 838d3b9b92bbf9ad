import { readdirSync, renameSync, statSync } from 'node:fs';
import t from 'tap';
import { linesIn } from '../../daemon/children.js';
import { need } from '../../rigs/components.js';
import { createSite } from '../../rigs/daemon.js';
import { shimsOf, signal } from '../../rigs/processes.js';
import { hosting, logOf, smallDisk } from './hosting.js';

t.jobs = 2;

const filesOf = (site) => readdirSync(site.path('.remedyd/logs'));
const sizeOf = (site, name) => statSync(site.path(`.remedyd/logs/${name}`), { throwIfNoEntry: false })?.size ?? 0;

t.test('opening /dev/stdout or /dev/stderr loses no line', async (t) => {
  const site = await hosting(t, { command: 'echo a; echo b | tee /dev/stdout; echo c > /dev/stderr; sleep 600' });
  await site.until(() => logOf(site).includes('c'));
  t.equal((await site.cli('logs', 'app')).stdout, 'a\nb\nb\nc\n');
});

t.test('a Node.js program that dies in a burst of output loses none of it', async (t) => {
  const script = "console.log('x'.repeat(5e5)); console.error('why'); process.exit(1)";
  const site = await hosting(t, { command: ['node', '-e', script], restart: 'never' });
  await site.target('app', { state: 'down' });
  t.same([logOf(site).length, logOf(site).slice(-4)], [500_005, 'why\n']);
});

t.test('a Node.js program does not make the writes of the rest of its tree fail', async (t) => {
  const node = `node -e "console.log('up'); setInterval(() => {}, 1000)"`;
  const script = `${node} & until test -e go; do sleep 0.05; done; head -c 8000000 /dev/zero; echo $? > code; wait`;
  const site = await hosting(t, { command: script });
  await site.until(() => logOf(site));
  site.write('go');
  t.equal(await site.until(() => site.read('code')), '0\n');
});

t.test('after its log is replaced, remedyd logs shows new output, with no restart', async (t) => {
  const site = await hosting(t, { command: 'echo old; until test -e go; do sleep 0.05; done; echo new; sleep 600' });
  await site.until(() => logOf(site));
  site.write('empty');
  renameSync(site.path('empty'), site.path('.remedyd/logs/app.log'));
  site.write('go');
  await site.until(() => logOf(site));
  t.same([(await site.cli('logs', 'app')).stdout, await site.incidents()], ['new\n', []]);
});

t.test('each line has its time, through a rotation too', async (t) => {
  const script = 'seq -f "early %g" 500; until test -e go; do sleep 0.05; done; seq -f "late %g" 500; sleep 600';
  const began = Date.now();
  const site = await hosting(t, { command: script, logs: { maxSize: '4KiB' } });
  await site.until(() => logOf(site).endsWith('early 500\n'));
  await site.target('app');
  const [{ time: lastEarly }] = linesIn((await site.cli('logs', 'app', '-n', '1', '-t', '--json')).stdout).map(
    JSON.parse,
  );
  const between = new Date().toISOString();
  site.write('go');
  await site.until(() => logOf(site).endsWith('late 500\n'));

  const logs = async (...args) => linesIn((await site.cli('logs', 'app', ...args)).stdout);
  const late = Array.from({ length: 500 }, (_, index) => `late ${index + 1}`);
  t.ok(Date.parse(lastEarly) >= began && lastEarly < between);
  t.same(await logs('--since', between), late);
  t.same(await logs('--since', between, '-n', '2'), late.slice(-2));
  t.equal((await logs('--since', '1h')).length, 1000);
  t.same(await logs('--since', '2999-01-01T00:00Z'), []);
  const stamped = (await logs('--timestamps', '-n', '501')).map((line) => line.split(/ (.*)/));
  t.same(stamped[0].slice(0, 2), [lastEarly, 'early 500']);
  t.ok(stamped.slice(1).every(([time, line], index) => time >= between && line === late[index]));
  for (const bad of ['10', 'yesterday', '2027-01-01T00:00'])
    t.match(await site.cli('logs', 'app', '--since', bad), { code: 2, stderr: /^--since: expected a duration/ });
});

t.test('on tmpfs no line is lost or doubled, through rotations and kills of the daemon and the shim', async (t) => {
  const site = await createSite(t);
  if (!smallDisk(t, site, '200m')) return t.pass('this machine cannot mount a tmpfs', { skip: true });
  const burst = 'for _ in $(seq 2000); do echo $((i+=1)); done';
  const script = `until test -e enough; do ${burst}; sleep 0.02; done; echo end; sleep 600`;
  site.configure({ targets: { app: { process: { command: script, logs: { maxSize: '64KiB', keep: 1000 } } } } });
  const pieces = () => filesOf(site).filter((name) => /^app\.log\.\d+$/.test(name)).length;
  const aRotation = (count = pieces()) => site.until(() => pieces() > count + 1);
  const killShim = async () => {
    for (const pid of await site.until(() => shimsOf(site.stateDir).length > 0 && shimsOf(site.stateDir)))
      signal(pid, 'SIGKILL');
    await aRotation();
  };
  await site.start();
  const { pid } = await site.target('app');
  for (let round = 0; round < 2; round++) {
    await aRotation();
    await killShim();
    await site.stop('SIGKILL');
    await aRotation();
    await killShim();
    await site.start();
  }
  site.write('enough');
  await site.until(() => logOf(site).endsWith('end\n'));
  t.same([(await site.target('app')).pid, await site.incidents()], [pid, []]);
  const count = pieces();
  const names = [...Array.from({ length: count }, (_, index) => `app.log.${count - index}`), 'app.log'];
  const lines = linesIn(names.map((name) => site.read(`.remedyd/logs/${name}`)).join('')).slice(0, -1);
  t.equal(
    lines.findIndex((line, index) => line !== String(index + 1)),
    -1,
    `${lines.length} lines`,
  );
});

t.test('a flood stays within its limit, with or without a daemon', async (t) => {
  const site = await hosting(t, { command: 'base64 /dev/urandom', logs: { maxSize: '1MiB', keep: 2 } });
  const written = () => parseInt(site.read('.remedyd/logs/.app.log.cut')) || 0;
  await site.target('app');
  for (const step of [() => {}, () => site.stop('SIGKILL')]) {
    await step();
    const until = written() + 50 * 2 ** 20;
    let most = 0;
    await site.until(() => {
      most = Math.max(
        most,
        filesOf(site).reduce((sum, name) => sum + sizeOf(site, name), 0),
      );
      return written() > until;
    });
    t.ok(most < 4.2 * 2 ** 20, `at most ${most} bytes, counted while files were being renamed`);
  }
});

t.test('a full disk neither blocks nor kills a child, and its log says how much was dropped', async (t) => {
  const site = await createSite(t);
  const disk = smallDisk(t, site, '1m');
  if (!disk) return t.pass('this machine cannot mount a tmpfs', { skip: true });
  const wait = (file) => `until test -e ${file}; do sleep 0.05; done`;
  const script = `echo before; ${wait('full')}; yes | head -c 5000000 && touch flooded; ${wait('free')}; echo after; sleep 600`;
  site.configure({ targets: { app: { process: { command: script } } } });
  await site.start();
  const { pid } = await site.target('app');
  await site.until(() => logOf(site));
  disk.fill();
  site.write('full');
  await site.until(() => site.exists('flooded'));
  await site.logged(/cannot write a log/);
  disk.free();
  await site.until(() => logOf(site).includes('dropped'));
  site.write('free');
  await site.until(() => logOf(site).endsWith('after\n'));
  const notes = [...logOf(site).matchAll(/^remedyd: (\d+) bytes of output were dropped, .*\(ENOSPC\)$/gm)];
  const kept = logOf(site).match(/^y$/gm).length * 2;
  const dropped = notes.reduce((sum, [, bytes]) => sum + Number(bytes), 0);
  t.ok(Math.abs(kept + dropped - 5_000_000) <= notes.length, `${kept} kept and ${dropped} dropped`);
  t.equal((await site.target('app')).pid, pid);
});

t.test('what Python prints arrives, even just before an abort', async (t) => {
  const python = await need(t, 'python3');
  if (!python) return;
  const site = await hosting(t, { command: [python, '-c', 'import os; print("why"); os.abort()'], inheritEnv: false });
  const incident = await site.incident(({ attempts }) => attempts.length > 1);
  t.match(incident.evidence, [{ signal: 'SIGABRT', lines: ['why'] }]);
});
