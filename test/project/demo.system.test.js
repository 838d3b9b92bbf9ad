import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import t from 'tap';
import { pidsWithVariable, signal } from '../rigs/processes.js';
import { until } from '../rigs/until.js';

const DEMO = fileURLToPath(new URL('../../deploy/examples/demo/demo.js', import.meta.url));

/** With a temporary folder of its own, whose name also marks every process that it starts. */
function startDemo(t) {
  const folder = mkdtempSync(join(tmpdir(), 'remedyd-'));
  const child = spawn(process.execPath, [DEMO], { env: { ...process.env, TMPDIR: folder }, detached: true });
  const processes = () => pidsWithVariable((variable) => variable === `TMPDIR=${folder}`);
  const demo = {
    pid: child.pid,
    output: '',
    ended: once(child, 'close').then(([code]) => code),
    prints: (text) => until(() => demo.output.includes(text)),
    daemonPid: () => JSON.parse(readFileSync(join(folder, readdirSync(folder)[0], '.remedyd/daemon.json'))).pid,
    async leftNothing() {
      await until(() => processes().length === 0);
      t.same(readdirSync(folder), [], 'it leaves no process and no file');
    },
  };
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (demo.output += chunk));
  t.teardown(() => {
    for (const pid of processes()) signal(pid, 'SIGKILL');
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  });
  return demo;
}

t.test('the demo shows the five classes and a crash loop that hits the cap', async (t) => {
  const demo = startDemo(t);
  t.equal(await demo.ended, 0, 'it succeeds', { output: demo.output });
  const prose = demo.output.replace(/\s+/g, ' ');
  for (const shown of [
    /restart through process.*api answers again/,
    /shed batch through process.*batch is paused.*batch is back/,
    /redeploy through process.*api serves \{ "currency": "EUR" \}/,
    /external-load.*webhook PAGE.*webhook RESOLVED/,
    /ambiguous reported by cli/,
    /webhook PAGE worker.*3 x restart/,
    /\$ remedyd status.*worker down.*\$ remedyd show.*SyntaxError/,
  ]) {
    t.match(prose, shown);
  }
  await demo.leftNothing();
});

t.test('Ctrl-C in the middle of a shed cleans up', async (t) => {
  const demo = startDemo(t);
  await demo.prints('shed batch');
  signal(-demo.pid, 'SIGINT');
  t.equal(await demo.ended, 130);
  t.notMatch(demo.output, 'The demo failed');
  await demo.leftNothing();
});

t.test('it fails, and cleans up, if the daemon dies', async (t) => {
  const demo = startDemo(t);
  await demo.prints('1. crash');
  signal(demo.daemonPid(), 'SIGKILL');
  t.equal(await demo.ended, 1);
  t.match(demo.output, 'The demo failed');
  await demo.leftNothing();
});
