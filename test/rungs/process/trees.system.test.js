import t from 'tap';
import { command, restartDaemon } from '../../daemon/children.js';
import { need } from '../../rigs/components.js';
import { alive, freePort, frozen, signal } from '../../rigs/processes.js';
import { copies, hosting, logOf, notRoot, REMEDYD } from './hosting.js';

t.jobs = 3;

const SLEEPER = /^sleep 600$/;
const handedTo = async (site, pattern, other) => {
  const isHeir = ({ state, pid }) => state === 'running' && pid !== other && copies(site, pattern).includes(pid);
  return (await site.target('app', isHeir)).pid;
};

for (const [name, launcher, skip] of [
  ['takes a new session and wipes its environment', 'setsid env -i sleep 600 & sleep 0.2'],
  [
    'forks twice and closes its descriptors',
    `perl -MPOSIX -e 'fork and exit; setsid; close $_ for *STDIN, *STDOUT, *STDERR; fork and exit; %ENV = (); exec qw(sleep 600)'`,
  ],
  [
    'is started by a login shell, which resets its limits too',
    `su - root -c "cd $PWD; setsid sleep 600 >/dev/null 2>&1 &"`,
    notRoot,
  ],
]) {
  t.test(`a program that ${name} runs once, is shown running, and is stopped`, { skip }, async (t) => {
    const site = await hosting(t, { command: launcher });
    const first = await handedTo(site, SLEEPER);
    await restartDaemon(site);
    t.same([await handedTo(site, SLEEPER), copies(site, SLEEPER), await site.incidents()], [first, [first], []]);
    await command(site, 'stop', 'app');
    t.same(copies(site, SLEEPER), []);
    await command(site, 'start', 'app');
    await handedTo(site, SLEEPER);
    t.equal(await site.stop(), 0);
    t.same(copies(site, SLEEPER), []);
  });
}

t.test('what a launcher leaves is the target while any of it lives, and is restarted when that ends', async (t) => {
  const python = await need(t, 'python3');
  if (!python) return;
  const script = "import subprocess; [subprocess.Popen(['sleep', '600']) for _ in 'ab']";
  const site = await hosting(t, { command: [python, '-c', script] });
  const first = await handedTo(site, SLEEPER);
  signal(first, 'SIGKILL');
  const second = await handedTo(site, SLEEPER, first);
  t.same([copies(site, SLEEPER), await site.incidents()], [[second], []]);
  signal(second, 'SIGKILL');
  await site.until(() => !alive(second) && copies(site, SLEEPER).length === 2);
  t.match(await site.incident({ state: 'watching' }), { evidence: [{ signal: 'SIGKILL' }], attempts: { length: 1 } });
});

t.test('a successor that the old process starts goes on as the target, also while no daemon runs', async (t) => {
  const server = "trap 'sh srv.sh & sleep 1; exit 0' HUP; echo $$ >> app.starts; while :; do sleep 0.1; done";
  const site = await hosting(t, { command: ['sh', 'srv.sh'] }, (site) => site.write('srv.sh', server));
  const replace = async (nth) => {
    const old = await site.until(() => site.starts('app')[nth]);
    signal(old, 'SIGHUP');
    await site.until(() => !alive(old));
  };
  await replace(0);
  await site.target('app', { state: 'running', pid: site.starts('app')[1] });
  await site.stop('SIGKILL');
  await replace(1);
  await site.start();
  await site.target('app', { state: 'running', pid: site.starts('app')[2] });
  t.same([site.starts('app').length, await site.incidents()], [3, []]);
});

t.test('a stray helper does not pass for a successor once the probe fails', async (t) => {
  const port = await freePort();
  const server = `require('net').createServer((s) => s.end()).listen(${port}); process.on('SIGUSR2', () => process.exit(0))`;
  const script = `sleep 600 & echo $$ >> app.starts; exec '${process.execPath}' -e "${server}"`;
  const site = await hosting(t, { command: script }, () => ({ probe: { tcp: port, every: '1h' } }));
  const { pid } = await site.target('app');
  const [stray] = copies(site, SLEEPER);
  signal(pid, 'SIGUSR2');
  await site.until(() => site.starts('app').length === 2);
  await site.target('app', { state: 'running', pid: site.starts('app')[1] });
  t.notOk(alive(stray));
});

t.test('what a crash leaves on the port does not keep the service down for the grace', async (t) => {
  const port = await freePort();
  const server = `process.on('SIGTERM', () => {}); require('net').createServer((s) => s.end()).listen(${port})`;
  const script = `setsid env -i '${process.execPath}' -e "${server}" & wait`;
  const site = await hosting(t, { command: script, stop: { grace: '1h' } }, () => ({ probe: { tcp: port } }));
  const { pid } = await site.target('app');
  const [holder] = copies(site, /^\S*node -e/);
  signal(pid, 'SIGKILL');
  t.match(await site.incident({ state: 'watching' }), { attempts: [{ outcome: 'healthy' }] });
  t.notOk(alive(holder));
});

const BOSS = `const worker = require('child_process').spawn('sh', ['-c', 'until test -e go; do sleep 0.05; done; touch done']);
require('child_process').spawn('sh', ['-c', 'trap "echo > helper.told; exit" TERM; echo > helper.up; while :; do sleep 0.05; done'], { stdio: 'ignore' });
process.on('SIGTERM', () => {
  require('fs').appendFileSync('told', 'x');
  worker.on('exit', () => (console.log('drained'), process.exit()));
});
console.log('up');`;

for (const [name, script] of Object.entries({
  'sh -c': 'cd . && node boss.cjs; touch went-on',
  'npm start': ['npm', 'start'],
  'a script with a trap': ['./start.sh'],
  'a pipeline': 'node boss.cjs | cat',
  'a job in the background': 'node boss.cjs & wait',
})) {
  t.test(`a stop reaches the main process through ${name}, and the rest only when that has gone`, async (t) => {
    const site = await hosting(t, { command: script, stop: { grace: '1m' } }, (site) => {
      site.write('boss.cjs', BOSS);
      site.write('package.json', JSON.stringify({ scripts: { start: 'node boss.cjs' } }));
      site.write('start.sh', '#!/bin/sh\ntrap : TERM\nnode boss.cjs\n', { mode: 0o755 });
    });
    await site.until(() => /^up$/m.test(logOf(site)) && site.read('helper.up'));
    const stopped = command(site, 'stop', 'app');
    await site.until(() => site.read('told'));
    t.equal(site.read('helper.told'), '');
    site.write('go');
    await stopped;
    t.same(['told', 'helper.told'].map(site.read), ['x', '\n']);
    t.same(
      ['done', 'went-on'].map((file) => site.exists(file)),
      [true, false],
    );
    t.match(logOf(site), /^drained$/m);
  });
}

t.test('a Node.js cluster drains its workers', async (t) => {
  const port = await freePort();
  const cluster = `const cluster = require('cluster'), fs = require('fs');
  if (cluster.isPrimary) {
    cluster.fork();
    process.on('SIGTERM', () => (fs.writeFileSync('told', 'x'), cluster.disconnect()));
  } else require('http').createServer((request, response) => {
    fs.writeFileSync('asked', 'x');
    const wait = setInterval(() => fs.existsSync('go') && (clearInterval(wait), response.setHeader('connection', 'close').end('whole')), 20);
  }).listen(${port});`;
  const site = await hosting(t, { command: 'node cluster.cjs' }, (site) => {
    site.write('cluster.cjs', cluster);
    return { probe: { tcp: port } };
  });
  await site.target('app');
  const answer = fetch(`http://127.0.0.1:${port}/`).then((response) => response.text());
  await site.until(() => site.read('asked'));
  const stopped = command(site, 'stop', 'app');
  await site.until(() => site.read('told'));
  site.write('go');
  t.equal(await answer, 'whole');
  await stopped;
});

for (const [name, steps] of Object.entries({
  'stop and start': `${REMEDYD} stop app && echo upgraded >> steps && ${REMEDYD} start app`,
  restart: `echo upgraded >> steps; ${REMEDYD} restart app`,
})) {
  t.test(`a detached updater survives the ${name} that it asks for, and other detached processes do not`, async (t) => {
    const script = `echo $$ >> app.starts; setsid sleep 600 &
      test -e steps || setsid sh updater.sh & while :; do sleep 0.1; done`;
    const updater = `until test -e go; do sleep 0.05; done; ${steps}; echo "answered $?" >> steps`;
    const site = await hosting(t, { command: script }, (site) => site.write('updater.sh', updater));
    const stray = await site.until(() => copies(site, SLEEPER)[0]);
    site.write('go');
    await site.until(() => site.read('steps').includes('answered') && site.starts('app').length === 2);
    t.equal(site.read('steps'), 'upgraded\nanswered 0\n');
    await site.target('app', { state: 'running', pid: site.starts('app')[1] });
    t.notOk(alive(stray));
  });
}

t.test('an updater that the service leaves behind as it exits survives the stop that it asks for', async (t) => {
  const site = await hosting(t, { command: ['sh', 'app.sh'] }, (site) => {
    site.write('app.sh', 'test -e upgraded && exec sleep 600; setsid sh updater.sh &');
    const steps = `${REMEDYD} stop app && touch upgraded && ${REMEDYD} start app`;
    site.write('updater.sh', `until test -e go; do sleep 0.05; done; ${steps}`);
  });
  await handedTo(site, /^sh updater.sh$/);
  site.write('go');
  await handedTo(site, SLEEPER);
  t.same(await site.incidents(), []);
});

t.test('a server in a session of its own stays in the tree when it asks for a reload', async (t) => {
  const server = /^node self.cjs$/;
  const site = await hosting(t, { command: 'setsid node self.cjs & wait' }, (site) => {
    const reload = JSON.stringify(`until test -e go; do sleep 0.05; done; ${REMEDYD} reload; echo $? > answered`);
    site.write('self.cjs', `require('child_process').exec(${reload}); setInterval(() => {}, 1000);`);
  });
  site.write('go');
  await site.until(() => site.read('answered'));
  t.equal(copies(site, server).length, 1);
  await command(site, 'stop', 'app');
  t.same(copies(site, server), []);
});

t.test('a job that dismisses its helper as it ends has succeeded', async (t) => {
  const helper = "trap 'sleep 0.2; exit 143' TERM; touch up; while :; do sleep 0.05; done";
  const job = 'echo $$ >> app.starts; sh helper.sh & until test -e up; do sleep 0.05; done; kill $!';
  const site = await hosting(t, { command: job, restart: 'on-failure' }, (site) => site.write('helper.sh', helper));
  await site.target('app', { state: 'finished' });
  t.same([site.starts('app').length, await site.incidents()], [1, []]);
});

t.test('a server behind a trap that cannot run is still told to stop before it is killed', async (t) => {
  const server = "process.on('SIGTERM', () => (console.log('told'), process.exit())); setInterval(console.log, 50)";
  const site = await hosting(t, { command: `trap : TERM; node -e "${server}" </dev/null`, stop: { grace: '8s' } });
  await site.until(() => logOf(site));
  await command(site, 'stop', 'app');
  t.match(logOf(site), /^told$/m);
});

t.test('what reads a pipeline is given time to pass on the last lines', async (t) => {
  const server = "trap 'seq 5; exit' TERM; echo up; while :; do sleep 0.05; done";
  const reader = 'while read -r line; do sleep 0.01; echo "read $line"; done';
  const site = await hosting(t, { command: 'sh server.sh | sh reader.sh' }, (site) => {
    site.write('server.sh', server);
    site.write('reader.sh', reader);
  });
  await site.until(() => logOf(site));
  await command(site, 'stop', 'app');
  t.match(logOf(site), /^read 5$/m);
});

t.test('stdin stays open, also while the daemon is dead', async (t) => {
  const site = await hosting(t, { command: ['cat'] });
  const { pid } = await site.target('app');
  await restartDaemon(site);
  t.same([(await site.target('app')).pid, await site.incidents()], [pid, []]);
});

for (const [when, restart] of [
  ['after shutdown --keep', (site) => site.cli('shutdown', '--keep').then(() => site.daemon.closed)],
  ['after a kill -9', (site) => site.stop('SIGKILL')],
]) {
  for (const unseen of [false, true]) {
    t.test(
      `the exit status of a child is known ${when}${unseen ? ', though it ended with no daemon' : ''}`,
      async (t) => {
        const ending = (name, code) => ({
          command: `echo $$ >> ${name}.starts; until test -e go; do sleep 0.05; done; exit ${code}`,
          restart: code === 0 ? 'on-failure' : 'never',
        });
        const site = await hosting(t, ending('app', 0), () => ({ targets: { bad: { process: ending('bad', 7) } } }));
        const pids = [(await site.target('app')).pid, (await site.target('bad')).pid];
        await site.until(() => site.read('.remedyd/children/app.json') && site.read('.remedyd/children/bad.json'));
        await restart(site);
        if (!unseen) await site.start();
        site.write('go');
        await site.until(() => !pids.some(alive));
        if (unseen) await site.start();
        await site.target('app', { state: 'finished' });
        t.same(site.starts('app'), [pids[0]]);
        t.match((await site.incident({ target: 'bad' })).timeline[0], { detail: 'exited with code 7' });
      },
    );
  }
}

t.test('a frozen server is down though its port accepts, and its dependant is left alone', async (t) => {
  const port = await freePort();
  const server = `node -e "net.createServer((s) => s.on('error', () => {}).end('hello')).listen(${port})"; true`;
  const reads = `node -e "net.connect(${port}, '127.0.0.1').on('data', () => process.exit(0)).on('error', () => process.exit(1))"`;
  const site = await hosting(t, { command: server }, () => ({
    probe: { tcp: port },
    targets: { user: { process: { command: ['sleep', '600'] }, probe: { exec: reads }, dependsOn: ['app'] } },
  }));
  const { pid: dependant } = await site.target('user');
  const [node] = copies(site, /^node -e net.createServer/);
  signal(node, 'SIGSTOP');
  const incident = await site.incident({ target: 'app', state: 'watching' });
  t.match(incident, { class: 'crash', evidence: [{ summary: /stopped by a signal/ }] });
  t.same([alive(node), (await site.target('user')).pid], [false, dependant]);
});

t.test('a frozen child with no probe is restarted, and one that is soon continued is not', async (t) => {
  const site = await hosting(t, { command: ['sleep', '600'] }, () => ({
    targets: { brief: { process: { command: ['sleep', '600'] } } },
  }));
  const [{ pid }, { pid: brief }] = [await site.target('app'), await site.target('brief')];
  signal(brief, 'SIGSTOP');
  await site.until(() => frozen(brief));
  signal(pid, 'SIGSTOP');
  signal(brief, 'SIGCONT');
  t.match(await site.incident({ state: 'watching' }), { title: 'app is frozen' });
  t.same([alive(pid), (await site.target('brief')).pid, (await site.incidents()).length], [false, brief, 1]);
});
