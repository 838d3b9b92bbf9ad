import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import t from 'tap';
import { until } from '../../rigs/until.js';
import { alive, go, plain, read, rig } from './rig.js';

const skip = !(existsSync('/proc/self/stat') && realpathSync('/bin/sh').endsWith('/dash')) && 'it needs /proc and dash';

function procFile(pid, name) {
  try {
    return readFileSync(`/proc/${pid}/${name}`, 'utf8');
  } catch {
    return '';
  }
}

function standbyPid() {
  const ours = (pid) => procFile(pid, 'status').includes(`\nPPid:\t${process.pid}\n`);
  const pids = readdirSync('/proc').filter((pid) => procFile(pid, 'cmdline').includes('remedyd-standby'));
  return Number(pids.find(ours) ?? 0);
}

/** All that a process was given, but for its marker. */
async function inheritance(pid) {
  await until(() => procFile(pid, 'cmdline').startsWith('sleep') && procFile(pid, 'environ'));
  const variables = procFile(pid, 'environ').split('\0');
  // Until it sleeps, it has files of its own open.
  await until(() => /^State:\tS/m.test(procFile(pid, 'status')) && /nanosleep|^0$/.test(procFile(pid, 'wchan')));
  return {
    argv: procFile(pid, 'cmdline'),
    env: variables.map((variable) => variable.replace(/^(REMEDYD_TREE_\w+=child:app):.*/, '$1')).sort(),
    places: ['cwd', 'fd/0', 'fd/1', 'fd/2'].map((name) => realpathSync(`/proc/${pid}/${name}`)),
    files: readdirSync(`/proc/${pid}/fd`),
    signals: procFile(pid, 'status').match(/^(Umask|SigBlk|SigIgn):.*/gm),
    leadsSession: procFile(pid, 'stat').split(' ')[5] === String(pid),
  };
}

/** Starts the target, and waits until a shell stands by. */
async function started(r, target) {
  const supervisor = r.supervisor();
  await supervisor.adopt([target]);
  const { pid } = await supervisor.start(target, plain, go);
  return { supervisor, pid, shell: await until(standbyPid) };
}

t.test('the waiting shell becomes a child that is given just what a spawned one is', { skip }, async (t) => {
  const r = rig(t);
  const cwd = r.path("it's a $folder");
  mkdirSync(cwd);
  const env = { ODD: `'"$(exit 1) \`x\` \\ \n\t*; } é Ё \x01\x7f`, EMPTY: '', IFS: 'x', PWD: '/elsewhere', PS1: '$ ' };
  const target = r.target(['sleep', '600'], { cwd, env, inheritEnv: false });
  const { supervisor, pid, shell } = await started(r, target);
  const spawned = await inheritance(pid);

  const next = await supervisor.restart(target, null, go);
  t.equal(next.pid, shell);
  t.same(await inheritance(next.pid), spawned);
  t.notOk(alive(pid));
  process.kill(next.pid, 'SIGKILL');
  t.match(await until(() => r.exits[0]), { name: 'app', signal: 'SIGKILL' }, 'its exit is seen');

  const spare = await until(standbyPid);
  await supervisor.close();
  await until(() => !alive(spare));
});

t.test('what such a child leaves behind is gone before its successor starts', { skip }, async (t) => {
  const r = rig(t);
  const target = r.target('setsid sleep 600 & echo $! > left-$$; exec sleep 600');
  const { supervisor, shell } = await started(r, target);
  t.equal((await supervisor.restart(target, null, go)).pid, shell);
  const left = await r.pidIn(`left-${shell}`);
  await until(() => procFile(left, 'cmdline').startsWith('sleep'));
  process.kill(shell, 'SIGKILL');
  await until(() => r.exits.length > 0);
  await supervisor.restart(target, null, go);
  t.notOk(alive(left));
});

t.test('whatever the shell could get wrong is spawned', { skip }, async (t) => {
  const r = rig(t);
  const program = r.path('run');
  writeFileSync(program, '#!/bin/sh\necho started\nexec sleep 600\n', { mode: 0o755 });
  const target = r.target([program]);
  const { supervisor, shell } = await started(r, target);

  const odd = r.target(['sleep', '600'], { name: 'odd', env: { 'app.mode': 'on' } });
  await supervisor.start(odd, plain, go);
  const { pid } = await supervisor.restart(odd, null, go);
  t.not(pid, shell, 'a variable that a shell would drop');
  t.ok(await until(() => read(`/proc/${pid}/environ`).includes('app.mode=on')));

  rmSync(r.path('state/logs'), { recursive: true });
  t.not((await supervisor.restart(target, null, go)).pid, shell, 'a log that has to be made again');
  await until(() => r.log().includes('started'));

  chmodSync(program, 0o644);
  await t.rejects(supervisor.restart(target, null, go), /permission to execute .* was denied/);
});
