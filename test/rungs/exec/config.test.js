import { join } from 'node:path';
import t from 'tap';
import { folder, load, refuses, target } from '../../config/files.js';

const targetOf = (yaml, env) => load(`targets:\n  a: ${yaml}`, env).settings.targets.get('a');

t.test('exec', async (t) => {
  const yaml =
    '{ pidfile: a.pid, exec: { status: [ctl, "${X}"], restart: "ctl ${X}", env: { A: "${V}" }, every: 5s } }';
  const { exec, pidfile } = targetOf(yaml, { V: 'v' });
  t.equal(pidfile, join(folder, 'a.pid'));
  t.strictSame(exec, {
    commands: { status: ['ctl', '${X}'], restart: ['/bin/sh', '-c', 'ctl ${X}'] },
    cwd: folder,
    env: { A: 'v' },
    timeoutMs: 60_000,
    everyMs: 5000,
  });
});

refuses('mistakes', [
  [target('exec: { cwd: . }'), /needs at least one of status/],
  [target('exec: { restrat: x, status: x }'), /did you mean "restart"/],
  [target('exec: { shed: x }'), /exec.shed: needs unshed/],
  [target('exec: { restart: x, every: 1s }'), /exec.every: needs status/],
]);
