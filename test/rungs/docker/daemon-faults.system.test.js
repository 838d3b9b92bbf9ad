import t from 'tap';
import { CHECKED, crash, MORTAL, sicken } from './docker-rig.js';
import { BIN } from '../../rigs/daemon.js';
import { startDocker } from '../../rigs/docker.js';
import { containerSite, healed, unavailable } from './containers.js';

const engine = await startDocker(t);
const test = (name, body) => t.test(name, { skip: !engine }, body);
const lastDetail = async (site) => (await site.hook.page()).incident.attempts.at(-1).detail;

test('a selector that matches none or several says so, and stalls no other target', async (t) => {
  await Promise.all(['w1', 'w2'].map((name) => engine.run(name, { Labels: { role: 'worker' } })));
  const Labels = { 'com.docker.compose.project': 'shop', 'com.docker.compose.service': 'db' };
  await engine.run('shop-db-1', { ...MORTAL, Labels });
  const targets = {
    none: 'absent',
    several: { docker: { label: 'role=worker' } },
    db: { docker: { compose: { project: 'shop', service: 'db' } } },
  };
  const site = await containerSite(t, engine, { targets });
  await site.start();
  await Promise.all([site.target('none', unavailable), site.target('several', unavailable), site.target('db')]);
  const { stdout } = await site.cli('status');
  t.match(stdout, 'none, docker: no container has the name absent');
  t.match(stdout, 'several, docker: 2 containers have the label role=worker (w1, w2)');

  await site.diagnose({ target: 'several', class: 'crash' });
  t.match(await lastDetail(site), /^2 containers have/);
  await crash(engine, 'shop-db-1', 1);
  await healed(site, 'db');
  t.equal(site.restarts(), 1);
});

for (const [kind, rules, why] of [
  ['refuses access', { forbid: /./ }, /forbids that call \(HTTP 403\)/],
  ['never answers', { silent: /./ }, /gave no answer in 1s/],
]) {
  test(`a socket that ${kind} shows as unavailable, while other targets are served`, async (t) => {
    await engine.run('db');
    const targets = {
      db: { docker: { container: 'db', timeout: '1s' } },
      child: { process: { command: ['sleep', '1000'] } },
    };
    const site = await containerSite(t, engine, { targets }, rules);
    await site.start();
    t.ok(await site.target('db', (db) => why.test(unavailable(db))));
    process.kill((await site.target('child')).pid, 'SIGKILL');
    await healed(site, 'child');

    Object.assign(site.proxy, { forbid: null, silent: null });
    t.ok(await site.target('db', (db) => db.state === 'running' && unavailable(db) === null));
  });
}

test('a restart that gets no answer is inspected, and not repeated', async (t) => {
  await engine.run('db', { ...CHECKED, StopTimeout: 0 });
  const targets = { db: { docker: { container: 'db', timeout: '3s' } } };
  const site = await containerSite(t, engine, { targets }, { mute: /\/restart/ });
  await site.start();
  await site.target('db');
  await sicken(engine, 'db');
  const { timeline } = await healed(site, 'db');
  t.match(
    timeline.find(({ reason }) => reason === 'uncertain'),
    { detail: /cannot restart db: .* gave no answer/ },
  );
  t.equal(site.restarts(), 1);
});

test('behind a proxy that forbids events, logs and changes, a crash is found and paged', async (t) => {
  await engine.run('db', MORTAL);
  const site = await containerSite(t, engine, { targets: { db: 'db' } }, { forbid: /^POST|events|logs/ });
  await site.start();
  await site.target('db');
  await crash(engine, 'db', 1);
  t.match(await lastDetail(site), /^cannot restart db: .* forbids that call \(HTTP 403\)$/);
  t.equal(site.restarts(), 1);
});

test('over TCP with TLS', async (t) => {
  await engine.run('db', MORTAL);
  const site = await containerSite(t, engine, { targets: { db: 'db' } }, { tls: true });
  await site.start();
  await site.target('db');
  await crash(engine, 'db', 1);
  await healed(site, 'db');
  t.equal(site.restarts(), 1);
});

test('its own container is left alone', async (t) => {
  const { id } = await engine.run('healer', CHECKED);
  const site = await containerSite(t, engine, { targets: { healer: 'healer' } });
  const named = ['unshare', '--uts', 'sh', '-c', 'hostname "$0" && exec "$@"', id.slice(0, 12)];
  await site.start({ argv: [...named, process.execPath, BIN] });
  await site.target('healer');
  await sicken(engine, 'healer');
  t.equal(await lastDetail(site), 'healer is the container that remedyd itself runs in');
  t.equal(site.restarts(), 0);
});

test('a crash while the engine was away is found when it returns', async (t) => {
  await engine.run('ticker', MORTAL);
  const site = await containerSite(t, engine, {
    targets: { db: 'db', ticker: 'ticker' },
    docker: { socket: engine.socket },
  });
  const script = 'until [ -e /site/die ]; do sleep 0.1; done; mv /site/die /site/died; exit 5';
  await engine.run('db', { script, HostConfig: { Binds: [`${site.dir}:/site`] } });
  await site.start();
  await site.target('db');
  await engine.stop();
  await site.target('db', (db) => /there is no Docker socket at/.test(unavailable(db)));
  site.write('die', 'now');
  await site.until(() => site.read('died'));
  await engine.start();
  t.match((await healed(site, 'db')).evidence[0].summary, /exited with code 5/);

  await crash(engine, 'ticker', 0);
  t.ok(await healed(site, 'ticker'), 'and events flow again');
});
