import { once } from 'node:events';
import { existsSync } from 'node:fs';
import t from 'tap';
import { BIN, createSite } from '../rigs/daemon.js';
import { alive, signal } from '../rigs/processes.js';
import { calm, fileProbe, killAndRecover, left, linesIn, running, shell } from './children.js';

t.jobs = 2;

const ok = (stdout) => ({ code: 0, stdout, stderr: /^$/ });
const oneLine = (code, pattern) => ({ code, stdout: /^$/, stderr: RegExp(`^.*${pattern.source}.*\n$`) });
const json = async (site, ...args) => JSON.parse((await site.cli(...args, '--json')).stdout);

function collect(child) {
  let output = '';
  child.stdout.setEncoding('utf8').on('data', (chunk) => (output += chunk));
  return () => output;
}

async function started(t, script) {
  const site = await createSite(t);
  site.configure({ targets: { api: { ...shell('api', script), probe: fileProbe('api') } } });
  await site.start();
  return { site, pid: await running(site, 'api') };
}

t.test('status, explain, diagnose, incidents and show', async (t) => {
  const { site, pid } = await started(t);
  t.match(await site.cli('status'), ok(RegExp(`^api +running +${pid} `, 'm')));
  t.match(await json(site, 'status'), { ready: true, targets: [{ name: 'api', state: 'running', pid }] });
  t.match(await site.cli('explain', 'api', 'crash'), ok(/restart through process/));
  t.match(await json(site, 'explain', 'api', 'contention'), { decision: { reason: 'nothing-to-shed', pages: true } });
  t.match(await site.cli('incidents'), ok(/^No incidents/), 'explaining did nothing');

  const { incident } = await json(site, 'diagnose', 'api', 'crash', '--summary', 'it stopped serving');
  const { why } = await site.incident({ id: incident, state: 'watching' });
  t.match(await site.cli('diagnose', 'api', 'ambiguous'), ok(/remedyd show \d+/));
  t.match(await site.cli('incidents'), ok(/ambiguous +observing .*\n.* crash +watching /));
  t.same((await json(site, 'incidents')).incidents, await site.incidents());
  const shown = await site.cli('show', incident);
  for (const part of [why, 'restart through process', 'it stopped serving']) t.match(shown, ok(part));
  t.same(await json(site, 'show', incident), await site.get(`/incidents/${incident}`));
});

t.test('stop, start, restart, reset, reload and shutdown', async (t) => {
  const { site, pid } = await started(t);
  t.match(await site.cli('stop', 'api'), ok(/api is stopped/));
  t.notOk(alive(pid));
  t.match(await json(site, 'start', 'api'), { name: 'api', pid: Number });
  const second = await running(site, 'api', pid);
  t.match(await site.cli('restart', 'api'), ok(/^api is \w+, pid \d+/));
  t.notOk(alive(second));
  await calm(site, 'api');

  const last = await killAndRecover(site, 'api');
  t.match(await site.cli('reset', 'api'), ok(/api was reset/));
  t.equal(await left(site, 'api', 'exit'), 3);
  t.match(await site.cli('reload'), ok(/no target changed/));
  t.match(await site.cli('shutdown'), ok(/shut down/));
  t.notOk(alive(last));
  t.equal(await site.daemon.closed, 0);
});

t.test('a slip is answered with one line and a failing exit code', async (t) => {
  const { site } = await started(t);
  for (const verb of ['stop', 'start', 'restart', 'reset', 'logs']) {
    t.match(await site.cli(verb, 'apl'), oneLine(1, /"apl".*did you mean "api"/), verb);
  }
  t.match(await site.cli('explain', 'apl', 'crash'), oneLine(1, /did you mean "api"/));
  t.match(await site.cli('diagnose', 'apl', 'crash'), oneLine(2, /"apl"/));
  t.match(await site.cli('diagnose', 'api', 'crsh'), oneLine(2, /did you mean "crash"/));
  t.match(await site.cli('show', '99'), oneLine(1, /no incident/));
  t.match(await site.cli('statsu'), { code: 2, stderr: /status/ });
  t.same(await site.incidents(), []);
});

t.test('with no daemon, whether it never ran or was killed, a verb says so', async (t) => {
  const site = await createSite(t);
  site.configure({ targets: { api: shell('api') } });
  t.match(await site.cli('status'), oneLine(1, /not running/));
  await site.start();
  await site.stop('SIGKILL');
  for (const args of [['incidents', '--json'], ['restart', 'api'], ['shutdown']]) {
    t.match(await site.cli(...args), oneLine(1, /not running/), args[0]);
  }
});

t.test('logs prints the last lines, and -f follows through a restart and the death of the daemon', async (t) => {
  const { site, pid } = await started(t, 'echo "hello from $$"; touch said; exec tail -n 0 -s 0.05 -f said');
  const follower = collect(site.spawn(process.execPath, [BIN, 'logs', '-f', 'api']));
  await site.until(() => follower().includes(`hello from ${pid}`));
  const next = await killAndRecover(site, 'api');
  await site.until(() => follower().includes(`hello from ${next}`));
  t.same(linesIn(follower()), [`hello from ${pid}`, `hello from ${next}`]);
  t.match(await site.cli('logs', 'api'), ok(follower()));

  await site.stop('SIGKILL');
  await site.until(() => (site.write('said', 'still here\n', { flag: 'a' }), follower().includes('still here')));
  t.same(await json(site, 'logs', 'api', '-n', '1'), { target: 'api', line: 'still here' });
});

t.test('run -- COMMAND supervises one command with no file, and shows its output', async (t) => {
  const site = await createSite(t);
  const script = 'echo "hello from $$"; exec sleep 600';
  await site.start({ args: ['--listen', '127.0.0.1:0', '--', 'sh', '-c', script] });
  const [{ name }] = (await json(site, 'status')).targets;
  const { pid } = await site.target(name);
  await site.logged(RegExp(`hello from ${pid}`));

  signal(pid, 'SIGKILL');
  const next = await site.target(name, (target) => target.state === 'running' && target.pid !== pid);
  await site.logged(RegExp(`hello from ${next.pid}`));
  t.equal(await site.stop('SIGINT'), 0);
  t.notOk(alive(next.pid));
});

t.test('a bad configuration exits 2 with the file, line, key and a suggestion, before anything starts', async (t) => {
  const site = await createSite(t);
  t.match(await site.cli('check'), oneLine(2, /no remedyd\.yaml/));
  const lines = [
    'listen: 127.0.0.1:0',
    'targets:',
    '  api:',
    '    process: { command: touch ran }',
    '    dependOn: db',
  ];
  site.write('other.yaml', lines.join('\n'));
  const complaint = /other\.yaml:5:\d+: targets\.api\.dependOn: .*did you mean "dependsOn"/;
  for (const verb of ['check', 'run']) t.match(await site.cli(verb, '-c', 'other.yaml'), oneLine(2, complaint), verb);
  const { code, stdout } = await site.cli('check', '-c', 'other.yaml', '--json');
  t.match([code, JSON.parse(stdout)], [2, { valid: false, errors: [complaint] }]);
  t.notOk(['ran', '.remedyd'].map(site.path).some(existsSync));
});

t.test('check passes a file with warnings, and names each', async (t) => {
  const site = await createSite(t);
  site.configure({ notify: undefined, targets: { api: shell('api') } });
  const { code, stdout } = await site.cli('check');
  t.equal(code, 0);
  for (const pattern of [/^warning: .*(channel|notify)/m, /^warning: .*api.*probe/m, /is valid/])
    t.match(stdout, pattern);
  t.match(await json(site, 'check'), { valid: true, targets: ['api'], warnings: { length: 2 } });
});

t.test('a taken port is one clear line, and nothing is started', async (t) => {
  const site = await createSite(t);
  const { host } = new URL(site.hook.url);
  site.configure({ listen: host, targets: { api: { ...shell('api'), probe: fileProbe('api') } } });
  t.match(await site.cli('run'), oneLine(1, RegExp(`${host}.*(in use|taken)`)));
  t.same(site.starts('api'), []);
});

t.test('a missing executable is named in one line, and other targets are served', async (t) => {
  const site = await createSite(t);
  site.configure({ targets: { ghost: { process: { command: ['./no-such-program'] } }, api: shell('api') } });
  await site.start();
  await running(site, 'api');
  const page = await site.hook.page();
  t.match(page.incident.attempts[0].detail, /^.*no-such-program.*$/);
  await site.logged(/no-such-program/);
  t.match(await site.cli('restart', 'ghost'), { code: 1, stdout: /ghost is down/ });
  t.notMatch(JSON.stringify(site.logs), /node:internal/);

  const bare = await site.cli('run', '--listen', '127.0.0.1:0', '--state', 'other', '--', './no-such-program');
  t.match(bare, oneLine(2, /no-such-program/));
});

t.test('the log is JSON when piped, and escapes in evidence reach no output', async (t) => {
  const { site } = await started(t, String.raw`printf 'Error: \033]0;title\007\033[2Jwiped\rover\n'; exec sleep 600`);
  await site.until(() => site.read('.remedyd/logs/api.log'));
  await killAndRecover(site, 'api');
  await site.diagnose({ target: 'api', class: 'ambiguous', source: '\x1b[31mred', summary: '\x1b[2J\x9b1mwiped' });

  for (const args of [
    ['show', '1'],
    ['show', '2'],
    ['logs', 'api'],
  ]) {
    const { stdout } = await site.cli(...args);
    t.match(stdout, 'wiped');
    t.notMatch(stdout, /[^\P{Cc}\n]/u, args.join(' '));
  }
  await site.stop();
  t.ok(site.logs.every(({ level, time, msg }) => level > 0 && time > 0 && !/\p{Cc}/u.test(msg)));
});

t.test('on a terminal the log is readable lines, and Ctrl-C stops the children', async (t) => {
  const site = await createSite(t);
  site.configure({ targets: { api: shell('api') } });
  const terminal = site.spawn('script', ['-qec', `exec '${process.execPath}' '${BIN}' run`, '/dev/null'], {
    stdio: 'pipe',
    env: { NO_COLOR: '1', FORCE_COLOR: undefined, SHELL: '/bin/sh' },
  });
  const screen = collect(terminal);
  await site.until(() => screen().includes('listening') && site.starts('api').length === 1);
  t.match(screen(), /^\d\d:\d\d:\d\d info +remedyd main is listening on http/m);
  t.notMatch(screen(), /"level"/);

  terminal.stdin.write('\x03');
  t.same(await once(terminal, 'close'), [0, null]);
  t.notOk(alive(site.starts('api')[0]));
});
