import { once } from 'node:events';
import { closeSync, openSync, readdirSync, readFileSync, readlinkSync, renameSync } from 'node:fs';
import t from 'tap';
import { BIN, createSite } from '../rigs/daemon.js';
import { alive, commandOf, pidsWorkingIn, shimsOf, signal } from '../rigs/processes.js';
import { command, running, shell } from './children.js';

t.jobs = 3;

const daemonOf = async (site) => JSON.parse(await site.until(() => site.read('.remedyd/daemon.json')));
const find = (site, pattern) => pidsWorkingIn(site.dir).filter((pid) => pattern.test(commandOf(pid)));

/** How many TCP ports a process listens on. */
function listeners(pid) {
  const rows = readFileSync('/proc/net/tcp', 'utf8')
    .split('\n')
    .map((row) => row.trim().split(/\s+/));
  const sockets = rows.filter((row) => row[3] === '0A').map((row) => `socket:[${row[9]}]`);
  const linkOf = (fd) => {
    try {
      return readlinkSync(`/proc/${pid}/fd/${fd}`);
    } catch {
      return '';
    }
  };
  return readdirSync(`/proc/${pid}/fd`).filter((fd) => sockets.includes(linkOf(fd))).length;
}

for (const name of ['SIGUSR1', 'SIGUSR2']) {
  t.test(`${name} reopens the daemon's log, and neither opens a debugger nor ends anything`, async (t) => {
    const site = await createSite(t);
    site.configure({ targets: { api: shell('api') } });
    const log = openSync(site.path('daemon.log'), 'a');
    site.spawn(process.execPath, [BIN, 'run'], { stdio: ['ignore', log, log] });
    closeSync(log);
    await site.until(() => site.read('daemon.log').includes('api started'));
    const { pid, url } = await daemonOf(site);
    site.url = url;
    const first = await running(site, 'api');
    const [shim] = shimsOf(site.stateDir);

    renameSync(site.path('daemon.log'), site.path('daemon.log.1'));
    for (const each of [pid, shim]) signal(each, name);
    await site.until(() => site.exists('daemon.log'));
    await command(site, 'restart', 'api');
    await running(site, 'api', first);
    await site.until(() => site.read('daemon.log').includes('asked to restart'));
    t.same([listeners(pid), listeners(shim), shimsOf(site.stateDir)], [1, 0, [shim]]);
  });
}

t.test('with its terminal closed, the daemon goes on, and SIGTERM ends it in order', async (t) => {
  const site = await createSite(t);
  const run = `'${process.execPath}' '${BIN}' run --listen 127.0.0.1:0 -- sh -c 'while date; do sleep 0.05; done'`;
  site.write('session.sh', `trap : HUP; ${run}; echo $? > ended`);
  const terminal = site.spawn('script', ['-qc', 'exec sh session.sh', '/dev/null'], { stdio: 'pipe' });
  let shown = '';
  terminal.stdout.on('data', (text) => (shown += text));
  await site.until(() => /\d\d:\d\d:\d\d \w+ \d{4}/.test(shown));
  const { pid, url } = await daemonOf(site);
  terminal.kill('SIGKILL');
  await once(terminal, 'exit');
  const { length } = site.read('.remedyd/logs/sh.log');
  await site.until(() => site.read('.remedyd/logs/sh.log').length > length + 200);
  t.ok((await fetch(`${url}/healthz`)).ok);
  signal(pid, 'SIGTERM');
  t.equal(await site.until(() => site.read('ended')), '0\n');
  t.same(find(site, /while date/), []);
});

t.test('a standard output that is closed, or never read, does not hang a shutdown', async (t) => {
  for (const reader of ['closes', 'stalls']) {
    const site = await createSite(t);
    const args = [BIN, 'run', '--listen', '127.0.0.1:0', '--', 'sh', '-c', 'while seq 1000; do sleep 0.05; done'];
    const daemon = site.spawn(process.execPath, args);
    if (reader === 'closes') daemon.stdout.destroy();
    await site.until(() => site.read('.remedyd/logs/sh.log').length > 50_000);
    daemon.kill('SIGTERM');
    t.same(await once(daemon, 'exit'), [0, null], reader);
  }
});

t.test(
  'as process 1 it reaps every orphan, and SIGTERM stays orderly',
  { skip: process.getuid() !== 0 && 'it needs root' },
  async (t) => {
    const site = await createSite(t);
    const orphans = 'for _ in 1 2 3; do (sleep 0.01 &); done';
    const api = shell('api', `trap 'touch orderly; exit' TERM; while :; do ${orphans}; sleep 0.1; done`);
    site.configure({
      targets: { api: { ...api, probe: { exec: `${orphans}; echo >> probes`, every: '100ms', timeout: '20s' } } },
    });
    const outer = site.spawn(
      'unshare',
      ['--pid', '--fork', '--kill-child', '--mount-proc', process.execPath, BIN, 'run'],
      { stdio: 'ignore' },
    );
    t.equal((await daemonOf(site)).pid, 1);
    const childrenOf = (pid) =>
      readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').split(' ').filter(Boolean).map(Number);
    const [init] = childrenOf(outer.pid);
    await site.until(() => site.read('probes').length > 10);
    const [shim] = shimsOf(site.stateDir);
    const zombies = () => [init, shim].flatMap(childrenOf).filter((pid) => !alive(pid));
    const seen = await site.until(() => zombies().length > 0 && zombies());
    await site.until(() => !zombies().some((pid) => seen.includes(pid)));
    t.equal(site.starts('api').length, 1, 'and it takes no status that Node.js is waiting for');
    signal(init, 'SIGTERM');
    t.same([await once(outer, 'exit'), site.exists('orderly')], [[0, null], true]);
  },
);
