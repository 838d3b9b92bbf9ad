import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import t from 'tap';
import { BIN, createSite } from '../rigs/daemon.js';
import { alive, signal } from '../rigs/processes.js';
import { running, shell } from './children.js';

t.jobs = 4;
const module = fileURLToPath(new URL('stuck-actuator.js', import.meta.url));

async function stuckAt(t, stuck, { targets, ...more } = {}) {
  const site = await createSite(t);
  site.usual = {};
  const actuators = { vendor: { module, options: { stuck } } };
  site.configure({ actuators, targets: { remote: { custom: { vendor: {} } }, ...targets }, ...more });
  return site;
}

/** A signal that follows another too closely counts as the same, so it is sent until it has acted. */
async function insist(pid, ended) {
  const timer = setInterval(() => signal(pid, 'SIGTERM'), 300);
  return ended.finally(() => clearInterval(timer));
}

t.test('a part that never closes is abandoned by name, within the stated deadline', async (t) => {
  const site = await stuckAt(t, 'close', { targets: { api: shell('api') } });
  await site.start();
  const pid = await running(site, 'api');
  t.equal(await site.stop(), 0);
  t.match(await site.logged(/^shutting down/), { msg: /within 55s/, deadlineMs: 55_000 });
  t.same((await site.logged(/ran out of time/)).abandoned, ['the vendor actuator']);
  t.notOk(alive(pid));
  t.match(site.read('.remedyd/state.json'), '"closed":true', 'the state was closed all the same');
});

t.test('a file operation that never returns does not keep the process', async (t) => {
  const site = await stuckAt(t, 'disk');
  execFileSync('mkfifo', [site.path('fifo')]);
  const { pid } = await site.start();
  await site.stop();
  t.notOk(alive(pid));
  await site.logged(/has shut down, having abandoned the vendor actuator$/);
});

t.test('an action that ignores being called off is abandoned at the deadline', async (t) => {
  const site = await stuckAt(t, 'act');
  await site.start();
  await site.diagnose({ target: 'remote', class: 'crash' });
  await site.until(() => site.read('stuck'));
  t.equal(await site.stop(), 0);
  t.same((await site.logged(/ran out of time/)).abandoned, ['the action on remote']);
});

t.test('a second SIGTERM kills the children that are left, and the next daemon holds it against none', async (t) => {
  const deaf = shell('api', "trap '' TERM; echo yes > deaf; exec sleep 600", { stop: { grace: '10m' } });
  const site = await stuckAt(t, 'close', { targets: { db: shell('db'), api: { ...deaf, dependsOn: ['db'] } } });
  const { pid, closed } = await site.start();
  const children = [await running(site, 'db'), await running(site, 'api')];
  await site.until(() => site.read('deaf'));
  signal(pid, 'SIGTERM');
  t.match(
    await site.logged(/^shutting down/),
    { deadlineMs: (25 + 605 + 15 + 15) * 1000 },
    'each grace is allowed for',
  );
  t.equal(await insist(pid, closed), 0);
  t.same(children.filter(alive), []);
  t.match((await site.logged(/told to hurry/)).msg, /the orderly stop of db, the orderly stop of api$/);

  await site.start();
  await running(site, 'api', children[1]);
  t.same(await site.incidents(), []);
});

t.test('a second SIGTERM leaves children that are kept', async (t) => {
  const site = await stuckAt(t, 'act', { targets: { api: shell('api') }, onShutdown: 'keep' });
  const { pid, closed } = await site.start();
  const child = await running(site, 'api');
  await site.diagnose({ target: 'remote', class: 'crash' });
  await site.until(() => site.read('stuck'));
  t.equal(await insist(pid, closed), 0);
  t.same((await site.logged(/told to hurry/)).abandoned, ['the action on remote']);
  t.ok(alive(child));
});

t.test('a second SIGTERM ends a start-up that is stuck', async (t) => {
  const site = await stuckAt(t, 'load');
  const daemon = site.spawn(process.execPath, [BIN, 'run']);
  await site.until(() => site.read('stuck'));
  const [stderr, [code]] = await insist(daemon.pid, Promise.all([text(daemon.stderr), once(daemon, 'close')]));
  t.match({ code, stderr }, { code: 1, stderr: /abandoned a start-up/ });
});
