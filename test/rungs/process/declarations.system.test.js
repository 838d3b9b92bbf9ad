import { spawnSync, execFile, execFileSync } from 'node:child_process';
import { chmodSync } from 'node:fs';
import { promisify } from 'node:util';
import t from 'tap';
import { command, kill, linesIn, running, shell } from '../../daemon/children.js';
import { createSite } from '../../rigs/daemon.js';
import { alive, environmentOf } from '../../rigs/processes.js';
import { unprivileged } from '../../rigs/unprivileged.js';
import { hosting, logOf, notRoot, REMEDYD } from './hosting.js';

t.jobs = 3;

t.test(
  'a child runs as its user, with that user’s groups and home, and the next as the daemon',
  { skip: notRoot },
  async (t) => {
    const site = await createSite(t);
    chmodSync(site.dir, 0o755);
    // A mount namespace of its own gives the daemon a user with a second group, and leaves the machine's files alone.
    site.write('passwd', 'root:x:0:0::/root:/bin/sh\nshop:x:4242:4242::/srv/shop:/bin/sh\n');
    site.write('group', 'root:x:0:\nshop:x:4242:\nvideo:x:4343:shop\n');
    const script =
      'grep -E "^(Uid|Gid|Groups|CapEff)" /proc/$$/status; echo "$HOME $USER" > /dev/stderr; exec sleep 600';
    const after = { process: { command: 'id -u; id -G; exec sleep 600' }, dependsOn: ['app'] };
    site.configure({ targets: { app: { process: { command: script, user: 'shop' } }, after } });
    const mounts = 'mount --bind passwd /etc/passwd && mount --bind group /etc/group && exec "$@"';
    await site.start({ argv: ['unshare', '--mount', 'sh', '-c', mounts, 'sh', process.execPath, site.bin] });
    await site.until(() => logOf(site).includes('/srv') && linesIn(logOf(site, 'after')).length === 2);
    t.same(
      linesIn(logOf(site)).map((line) => line.trim().replace(/\s+/g, ' ')),
      [
        'Uid: 4242 4242 4242 4242',
        'Gid: 4242 4242 4242 4242',
        'Groups: 4242 4343',
        `CapEff: ${'0'.repeat(16)}`,
        '/srv/shop shop',
      ],
    );
    t.equal(logOf(site, 'after'), execFileSync('sh', ['-c', 'id -u; id -G'], { encoding: 'utf8' }));
    const { pid } = await site.target('app');
    await command(site, 'stop', 'app');
    t.notOk(alive(pid));
  },
);

t.test('check refuses a user that does not exist, and one that the daemon cannot switch to', async (t) => {
  const site = await createSite(t);
  site.configure({ targets: { app: { process: { command: 'true', user: 'no-such-user' } } } });
  t.match(await site.cli('check'), { code: 2, stderr: /process\.user: there is no such user/ });
  site.configure({ targets: { app: { process: { command: 'true', user: 'root' } } } });
  const { argv = [process.execPath, site.bin], ...ids } = await unprivileged(site);
  const check = promisify(execFile)(argv[0], [argv[1], 'check'], { cwd: site.dir, ...ids });
  await t.rejects(check, { code: 2, message: /only root can switch/ });
});

const cannotHideProc = spawnSync('unshare', ['--mount', 'true']).status !== 0 && 'it needs a mount namespace';

t.test('with no /proc, a process is refused', { skip: cannotHideProc }, async (t) => {
  const site = await createSite(t);
  site.configure({ targets: { app: { process: { command: 'true' } } } });
  const script = `mount -t tmpfs tmpfs /proc && ${REMEDYD} check`;
  const check = promisify(execFile)('unshare', ['--mount', 'sh', '-c', script], { cwd: site.dir });
  await t.rejects(check, { code: 2, message: /runs processes only on Linux, with \/proc/ });
});

t.test('envFile is merged, redacted, and read again at a reload', async (t) => {
  const script = 'echo "failed with $DB_PASSWORD" >&2; exec sleep 600';
  const { process: app } = shell('app', script, { envFile: ['base.env', 'local.env'], env: { WINS: 'env' } });
  const site = await hosting(t, app, (site) => {
    site.write('base.env', '# shared\nexport DB_PASSWORD="first secret"\nWINS=base\nLATER=base\n');
    site.write('local.env', '\ufeffLATER=local\r\nWINS=local\r\n');
  });
  const chosen = (pid) =>
    environmentOf(pid)
      .filter((variable) => /^(DB_PASSWORD|WINS|LATER)=/.test(variable))
      .sort();
  const first = await running(site, 'app');
  t.same(await site.until(() => chosen(first).length && chosen(first)), [
    'DB_PASSWORD=first secret',
    'LATER=local',
    'WINS=env',
  ]);

  site.write('base.env', 'DB_PASSWORD=rotated#secret # since today\n');
  t.same((await site.api('POST', '/reload')).body.changed, ['app']);
  await running(site, 'app', first);
  await site.until(() => logOf(site).includes('failed with rotated#secret\n'));
  await site.incident({ class: 'config-drift', state: 'resolved' });
  await kill(site, 'app');
  const { evidence } = await site.incident({ class: 'crash', state: 'watching' });
  t.match(evidence[0].lines, [/^failed with \[redacted\]$/]);

  site.write('base.env', 'DB_PASSWORD=ok\njust-a-secret\n');
  t.match(await site.cli('reload'), { code: 2, stderr: /envFile.*base\.env" is not NAME=value in UTF-8 at line 2\n$/ });
  site.remove('base.env');
  t.match(await site.cli('check'), { code: 2, stderr: /envFile.*base\.env" does not exist/ });
});

t.test('a migration runs once for each generation, and a dependant keeps its old one if that fails', async (t) => {
  const site = (await createSite(t)).useDefaults();
  const release = (version) => {
    const script = `echo ${version} >> runs; until test -e ${version}.code; do sleep 0.05; done; exit $(cat ${version}.code)`;
    site.configure({
      targets: {
        migrate: { process: { command: script, once: true } },
        app: {
          ...shell('app', 'echo $VERSION; exec sleep 600', { env: { VERSION: version } }),
          dependsOn: ['migrate'],
        },
      },
    });
  };
  const end = (version, code) =>
    execFileSync('sh', ['-c', `echo ${code} > new; mv new ${version}.code`], { cwd: site.dir });
  const versions = () => linesIn(logOf(site)).join(' ');
  release('v1');
  await site.start();
  await site.until(() => site.read('runs'));
  t.match(await site.get('/targets/app'), { state: 'starting', pid: null });
  end('v1', 0);
  await running(site, 'app');
  await site.stop();
  await site.start();
  await site.until(() => versions() === 'v1 v1');
  const old = await running(site, 'app');
  t.match(await site.get('/targets/migrate'), { state: 'finished' });

  release('v2');
  await site.api('POST', '/reload');
  end('v2', 3);
  t.match(await site.hook.page('once-failed'), { summary: /exited with code 3/, next: /logs migrate/ });
  t.equal(await running(site, 'app'), old);
  await running(site, 'app', await kill(site, 'app'));
  await site.stop();
  await site.start();
  await site.until(() => linesIn(logOf(site)).length === 4);
  t.equal(versions(), 'v1 v1 v1 v1', 'after a crash, and after a restart of the daemon');

  end('v2', 0);
  await command(site, 'restart', 'migrate');
  await site.until(() => versions() === 'v1 v1 v1 v1 v2');
  t.equal(site.read('runs'), 'v1\nv2\nv2\n');
  await site.until(() => site.hook.resolutions().length === 1);
});

t.test('restart: never leaves a failure to a person, and a clean exit alone', async (t) => {
  const never = (name, script) => shell(name, script, { restart: 'never' }).process;
  const site = await hosting(t, never('app'), () => ({ targets: { done: { process: never('done', 'exit 0') } } }));
  const first = await kill(site, 'app');
  t.match(await site.hook.page('never-restarted'), { incident: { target: 'app', attempts: { length: 0 } } });
  await site.target('done', { state: 'finished' });
  t.same([site.starts('app'), site.starts('done').length], [[first], 1]);
  await command(site, 'start', 'app');
  await running(site, 'app', first);
  await site.until(() => site.hook.resolutions().length === 1);
});

const grower = (mib) =>
  `perl -e '$SIG{TERM} = sub { print "orderly\\n"; exit }; select undef, undef, undef, 0.05 until -e "grow"; ` +
  `open F, "/dev/zero"; sysread F, $x, ${mib} << 20; sleep 600'`;

t.test('maxMemory counts the whole tree, and its restart is orderly, charged, and shows the growth', async (t) => {
  const script = `if test -e grow; then exec sleep 600; fi; (setsid env -i ${grower(40)} &); exec ${grower(40)}`;
  const shared = `perl -e 'open F, "/dev/zero"; sysread F, $x, 40 << 20; fork; fork; sleep 600'`;
  const site = await hosting(t, { command: script, maxMemory: '64MiB' }, () => ({
    targets: { forks: { process: { command: shared, maxMemory: '64MiB' } } },
  }));
  const [{ pid }, { pid: forks }] = [await site.target('app'), await site.target('forks')];
  const began = performance.now();
  await site.until(() => performance.now() - began > 2500);
  site.write('grow');
  const incident = await site.incident({ state: 'watching' });
  t.match(incident, {
    title: 'app uses more memory than it may',
    attempts: [{ action: 'restart', outcome: 'healthy' }],
    evidence: [
      { summary: /^its 2 processes use \d+ MiB, over the maxMemory of 64 MiB$/, lines: [/^\d+ MiB .* earlier$/] },
    ],
  });
  t.match(incident.evidence[0].lines.at(-1), /^(6[5-9]|[7-9]\d) MiB now$/);
  t.equal(logOf(site), 'orderly\norderly\n');
  t.match(await site.target('app'), { budgets: { restart: { left: 2 } } });
  t.same([alive(pid), (await site.target('forks')).pid], [false, forks], 'memory that forks share counts once');
});

t.test('the CPU and memory of a whole tree are in status, the API and the metrics', async (t) => {
  const site = await hosting(t, { command: `touch grow; (setsid ${grower(50)} &); while :; do :; done` }, () => ({
    targets: { idle: { process: { command: ['sleep', '600'] } }, other: { probe: { exec: 'true' } } },
  }));
  await site.target('app', ({ cpuPercent, memoryBytes }) => cpuPercent > 2 && memoryBytes > 50 * 2 ** 20);
  t.ok(await site.target('idle', ({ cpuPercent, memoryBytes }) => cpuPercent === 0 && memoryBytes < 2 ** 24));
  t.match(await site.get('/targets/other'), { cpuPercent: null, memoryBytes: null });
  t.match((await site.cli('status')).stdout, /CPU +MEMORY[^]*^app +running +\d+ +\d+% +5\d MiB/m);
  const metrics = await (await fetch(`${site.url}/metrics`)).text();
  t.match(metrics, /^remedyd_target_memory_bytes\{target="app"\} [56]\d{7}$/m);
  t.match(metrics, /^remedyd_target_cpu_cores\{target="idle"\} 0$/m);
});
