import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  chmodSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  symlinkSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import t from 'tap';
import { Pidfiles } from '../../dist/sys/pidfiles.js';
import { until } from '../rigs/until.js';

const folder = mkdtempSync(join(tmpdir(), 'remedyd-pidfile-'));
process.on('exit', () => rmSync(folder, { recursive: true, force: true }));
const needsProc = { skip: !existsSync('/proc/self/stat') && 'needs /proc' };

let files = 0;
const freshPath = () => join(folder, `${++files}.pid`);

/** A negative age is in the future, which stays fresh however slow the machine is. */
function write(path, content, ageSeconds = 0) {
  writeFileSync(path, content);
  const at = Date.now() / 1000 - ageSeconds;
  if (ageSeconds !== 0) utimesSync(path, at, at);
  return path;
}

function start(t, command = 'sleep', args = ['600']) {
  const child = spawn(command, args, { stdio: ['ignore', 'pipe', 'ignore'] });
  const exited = once(child, 'exit');
  const end = () => (child.kill('SIGKILL'), exited);
  t.teardown(end);
  return { pid: child.pid, stdout: child.stdout, end };
}

function observedOnceNot(state, pidfiles, path) {
  return until(() => {
    const seen = pidfiles.observe(path);
    return seen.state !== state && seen;
  });
}

for (const [name, proc] of Object.entries({ 'with /proc': undefined, 'without /proc': join(folder, 'absent') })) {
  t.test(`a life, a death and a new start, ${name}`, async (t) => {
    const pidfiles = new Pidfiles(proc);
    const path = freshPath();
    t.strictSame(pidfiles.observe(path), { state: 'dead', detail: `${path} does not exist` });

    const first = start(t);
    write(path, `${first.pid}\n`);
    const { state, instance } = pidfiles.observe(path);
    t.match({ state, instance }, { state: 'running', instance: new RegExp(`^${first.pid}@\\d+$`) });
    t.strictSame(pidfiles.observe(path), { state, instance, pid: first.pid });
    t.strictSame(
      new Pidfiles(proc).observe(path),
      { state, instance, pid: first.pid },
      'the next daemon names it alike',
    );

    await first.end();
    t.strictSame(pidfiles.observe(path), { state: 'dead', detail: `process ${first.pid} has ended`, instance });
    rmSync(path);
    t.hasStrict(pidfiles.observe(path), { state: 'dead', instance });

    write(path, `${start(t).pid}\n`);
    t.equal(pidfiles.observe(path).state, 'running');
    t.not(pidfiles.observe(path).instance, instance);
  });
}

t.test('a zombie is dead', { ...needsProc }, async (t) => {
  const parent = start(t, 'sh', ['-c', 'sleep 600 & echo $!; exec sleep 600']);
  const pid = Number(await once(parent.stdout, 'data'));
  const path = write(freshPath(), `${pid}\n`);
  const pidfiles = new Pidfiles();
  const before = pidfiles.observe(path);
  // The shell would reap its child, and sleep does not.
  await until(() => readFileSync(`/proc/${parent.pid}/comm`, 'utf8') === 'sleep\n');
  process.kill(pid, 'SIGKILL');
  const after = await observedOnceNot('running', pidfiles, path);
  t.equal(before.state, 'running');
  t.hasStrict(after, { state: 'dead', instance: before.instance });
  t.match(readFileSync(`/proc/${pid}/stat`, 'utf8'), /\) Z /);
});

t.test("a process's name cannot pass for its state", async (t) => {
  const link = join(folder, 'a) Z (b');
  symlinkSync('/bin/sh', link);
  const child = spawn(link, [], { argv0: 'sh', stdio: ['pipe', 'ignore', 'ignore'] });
  t.teardown(() => (child.kill('SIGKILL'), once(child, 'exit')));
  t.equal(new Pidfiles().observe(write(freshPath(), `${child.pid}\n`)).state, 'running');
});

t.test('a process that began after the file was written is another', { ...needsProc }, async (t) => {
  const { pid } = start(t);
  const pidfiles = new Pidfiles();
  const path = write(freshPath(), `${pid}\n`, 3600);
  const reused = { state: 'dead', detail: `pid ${pid} now belongs to another process` };
  t.strictSame([pidfiles.observe(path), pidfiles.observe(path)], [reused, reused]);

  write(path, `${pid}\n`);
  const running = pidfiles.observe(path);
  t.equal(running.state, 'running', 'until it writes the file itself');
  write(path, `${pid}\n`, 3600);
  t.strictSame(pidfiles.observe(path), running, 'and once it is known, the wall clock does not matter');
});

t.test('a pid that is reused between two looks', { ...needsProc }, async (t) => {
  // The kernel cannot be told which pid to hand out, so one pid's entry is pointed at two real processes in turn.
  const proc = join(folder, 'proc');
  mkdirSync(proc);
  symlinkSync('/proc/stat', join(proc, 'stat'));
  symlinkSync(`/proc/${process.pid}`, join(proc, '4242'));
  const pidfiles = new Pidfiles(proc);
  const path = write(freshPath(), '4242\n');
  const { instance } = pidfiles.observe(path);
  rmSync(join(proc, '4242'));
  symlinkSync(`/proc/${start(t).pid}`, join(proc, '4242'));
  t.strictSame(pidfiles.observe(path), { state: 'dead', detail: 'pid 4242 now belongs to another process', instance });
});

t.test('a file that is being written', async (t) => {
  const pidfiles = new Pidfiles();
  const settled = (path) => observedOnceNot('unknown', pidfiles, path);
  const empty = write(freshPath(), '', -60);
  t.match(pidfiles.observe(empty), { state: 'unknown', detail: /being written/ });
  const bare = write(freshPath(), `${process.pid}`, -60);
  t.match(pidfiles.observe(bare), { state: 'unknown', detail: /being written/ });
  t.match(await settled(empty), { state: 'dead', detail: /is empty/ });
  t.equal((await settled(bare)).state, 'running');
  t.equal(pidfiles.observe(write(bare, `${process.pid}`)).state, 'running', 'a known pid needs no wait');
  t.equal(pidfiles.observe(write(freshPath(), '', 60)).state, 'dead', 'nor does an old file');
});

t.test('files as they are really saved', async (t) => {
  const { pid } = process;
  const forms = {
    CRLF: `${pid}\r\n`,
    BOM: `\uFEFF${pid}\n`,
    'UTF-16': Buffer.from(`\uFEFF${pid}\r\n`, 'utf16le'),
    padded: `\n     ${pid} \t\n`,
    zeros: `000${pid}\n`,
    NUL: `${pid}\0`,
    PostgreSQL: `${pid}\n/var/lib/postgresql/data\n1767225600\n5432\n/run/postgresql\n*\n  5432001  0\nready   \n`,
  };
  for (const [form, content] of Object.entries(forms)) {
    t.equal(new Pidfiles().observe(write(freshPath(), content)).state, 'running', form);
  }
  const huge = write(freshPath(), `${pid}\n`);
  truncateSync(huge, 2 ** 32);
  t.equal(new Pidfiles().observe(huge).state, 'running', 'only the start is read');
});

t.test('what says nothing either way', async (t) => {
  const pidfiles = new Pidfiles();
  for (const text of ['0', '-1', `-${process.pid}`, '12.5', '0x10', '12 34', '9'.repeat(30), 'hunter2', '../self']) {
    const path = write(freshPath(), `${text}\n`);
    t.strictSame(pidfiles.observe(path), { state: 'unknown', detail: `the first line of ${path} is not a pid` }, text);
  }
  t.match(pidfiles.observe(write(freshPath(), '1\n')), { state: 'unknown', detail: /pid 1/ });

  const [fifo, loop] = [freshPath(), freshPath()];
  execFileSync('mkfifo', [fifo]);
  symlinkSync(loop, loop);
  for (const path of [fifo, folder])
    t.match(pidfiles.observe(path), { state: 'unknown', detail: /not a regular file/ });
  t.match(pidfiles.observe(loop), { state: 'unknown', detail: /symbolic links/ });
});

t.test('a file that we may not read', async (t) => {
  const path = write(freshPath(), `${process.pid}\n`);
  chmodSync(path, 0);
  const root = process.geteuid() === 0;
  if (root) process.seteuid(65534);
  const observation = new Pidfiles().observe(path);
  if (root) process.seteuid(0);
  t.strictSame(observation, { state: 'unknown', detail: `cannot use ${path}: permission denied` });
});
