import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { cp } from 'node:fs/promises';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { promisify } from 'node:util';
import t from 'tap';
import { command, restartDaemon } from '../../daemon/children.js';
import { need } from '../../rigs/components.js';
import { createSite } from '../../rigs/daemon.js';
import { configureNginx } from '../../rigs/nginx.js';
import { alive, freePort, signal } from '../../rigs/processes.js';
import { unprivileged } from '../../rigs/unprivileged.js';
import { copies, logOf } from './hosting.js';

// Real programs, declared with a command and a probe and nothing else.

t.jobs = 3;

for (const [how, main] of [
  ['in the background, as it does by default', 'worker_processes 2;'],
  ['in the foreground', 'daemon off; worker_processes 2;'],
]) {
  t.test(`nginx ${how} starts, restarts, outlives the daemon, is recovered, and stops`, async (t) => {
    const site = (await createSite(t)).useDefaults();
    const upstream = createServer().listen(0, '127.0.0.1');
    t.teardown(() => upstream.close().closeAllConnections());
    await once(upstream, 'listening');
    const locations = `location / { return 200 up; } location /slow { proxy_pass http://127.0.0.1:${upstream.address().port}; }`;
    const nginx = await configureNginx(t, site, locations, main);
    if (!nginx) return;
    site.configure({ targets: { app: { process: { command: nginx.command }, probe: { http: nginx.url } } } });
    const serving = async (other) => {
      const isMaster = ({ state, pid }) =>
        state === 'running' && pid !== other && pid === Number(site.read('nginx.pid'));
      const { pid } = await site.target('app', isMaster);
      await site.until(() => copies(site, /^nginx: worker/).length === 2);
      t.same([copies(site, /^nginx: master/), await (await fetch(nginx.url)).text()], [[pid], 'up']);
      return pid;
    };
    await site.start();
    const first = await serving();

    const slow = fetch(`${nginx.url}/slow`).then((response) => response.text());
    const [, response] = await once(upstream, 'request');
    const restarted = command(site, 'restart', 'app');
    await site.until(() => copies(site, /shutting down/).length > 0);
    response.end('whole');
    t.equal(await slow, 'whole', 'a request under way is finished');
    await restarted;
    const second = await serving(first);

    await restartDaemon(site);
    t.equal(await serving(), second);
    signal(second, 'SIGKILL');
    await serving(second);
    t.match(await site.incident({ state: 'watching' }), { evidence: [{ signal: 'SIGKILL' }] });
    t.equal(await site.stop(), 0);
    t.same(copies(site, /^nginx/), []);
  });
}

t.test('PostgreSQL starts, restarts under a busy client, outlives the daemon, is recovered, and stops', async (t) => {
  const program = await need(t, 'postgres');
  if (!program) return;
  const site = (await createSite(t)).useDefaults();
  const port = await freePort();
  // It refuses to run as root, and the user who runs it instead has to be able to read it.
  await cp(join(program, '../../../../..'), site.path('usr'), {
    recursive: true,
    filter: (path) => !/\/(bitcode|doc|locale|man)$/.test(path),
    verbatimSymlinks: true,
  });
  const libraries = readdirSync(site.path('usr/lib')).find((name) => name.includes('-linux-'));
  Object.assign(site.env, {
    LD_LIBRARY_PATH: site.path(`usr/lib/${libraries}`),
    PGHOST: '127.0.0.1',
    PGPORT: port,
    PGUSER: 'shop',
  });
  const bin = (name) => site.path(`usr/lib/postgresql/15/bin/${name}`);
  const start = [bin('postgres'), '-D', 'data', '-k', site.dir, '-c', 'jit=off'];
  site.configure({ targets: { app: { process: { command: start }, probe: { exec: [bin('pg_isready')] } } } });
  const as = await unprivileged(site);
  const run = (name, ...args) =>
    promisify(execFile)(bin(name), args, { cwd: site.dir, env: site.env, uid: as.uid, gid: as.gid });
  const ask = async (sql) => (await run('psql', '-XAt', '-d', 'postgres', '-c', sql)).stdout.trim();
  await run('initdb', '-D', 'data', '-U', 'shop', '--no-sync', '--no-locale');
  const serving = async (other) =>
    (await site.target('app', ({ state, pid }) => state === 'running' && pid !== other)).pid;
  const busyBackend = () => {
    ask('select count(*) from (select generate_series(1, 1e10)) g').catch(() => 'it is cut short');
    return site.until(() => copies(site, /^postgres: shop .*SELECT/)[0]);
  };

  await site.start(as);
  const first = await serving();
  await ask('create table orders as select 42 as id');
  const backend = await busyBackend();
  await command(site, 'restart', 'app');
  const second = await serving(first);
  await site.incident({ state: 'resolved' });
  t.notOk(alive(backend));
  t.match(logOf(site), /received fast shutdown request[^]*database system is shut down/);

  await restartDaemon(site, 'SIGKILL', as);
  t.equal(await serving(), second);
  const orphan = await busyBackend();
  signal(second, 'SIGKILL');
  await serving(second);
  t.match(await site.incident({ state: 'watching' }), { attempts: { length: 1 } }, 'by one restart');
  t.same([alive(orphan), await ask('select id from orders')], [false, '42']);
  t.equal(await site.stop(), 0);
  t.same(copies(site, /^(\S*\/)?postgres/), []);
});
