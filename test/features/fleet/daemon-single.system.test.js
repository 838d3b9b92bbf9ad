import t from 'tap';
import { createSite } from '../../rigs/daemon.js';
import { startNats } from '../../rigs/nats.js';

t.setTimeout(240_000);

const sleeper = { group: 'web', process: { command: ['sleep', '1000'] } };

await t.test('check refuses a group that cannot work, and a daemon with no nats is a fleet of one', async (t) => {
  const site = await createSite(t);
  site.configure({ groups: { web: { slotTtl: '1s' } }, targets: { one: { ...sleeper, group: 'webb' } } });
  const { code, stdout, stderr } = await site.cli('check');
  t.equal(code, 2);
  for (const problem of [/groups\.web.*needs a nats/, /slotTtl.*at least 10s/, /one\.group.*no such group.*web/])
    t.match(stdout + stderr, problem);

  site.configure({ targets: { one: { process: sleeper.process } } });
  await site.start();
  t.match(JSON.parse((await site.cli('status', '--fleet', '--json')).stdout), {
    cluster: 'alone',
    daemons: [{ name: 'main', state: 'live', targets: [{ name: 'one' }] }],
  });
});

await t.test('on one server', async (t) => {
  const nats = await startNats(t);
  if (!nats) return;
  const site = await createSite(t);
  site.configure({
    nats: { url: nats.url },
    groups: { web: { slotTtl: '10s' } },
    defaults: { verify: { timeout: '5m' } },
    targets: { one: sleeper },
  });
  await site.start();
  const fleet = (wanted) => site.until(async () => wanted(await site.get('/fleet')));
  await fleet(({ cluster }) => cluster === 'connected');
  const connection = await nats.connect();
  const kv = await connection.jetstream().views.kv('REMEDYD_GROUPS', { bindOnly: true });
  const record = async () => (await kv.get('web').catch(() => null))?.string() ?? '';

  const listed = JSON.parse(await record());
  listed.members[0].slots = [{ target: 'ghost', forced: false, sinceMs: 0 }];
  await kv.put('web', JSON.stringify(listed));
  await site.until(async () => !(await record()).includes('ghost'));
  t.pass('a slot of ours that the state does not list is dropped');

  connection.subscribe('remedyd.reobserve.*', {
    callback: (_, message) => message.respond(JSON.stringify({ nonce: message.json().nonce, verdict: 'unhealthy' })),
  });
  await kv.put('web', 'not JSON');
  await site.diagnose({ target: 'one', class: 'crash' });
  await site.incident({ reason: 'fleet-unreachable' });
  t.match(await site.get('/fleet'), { cluster: 'unreachable', detail: /damaged/ });
  t.equal(await record(), 'not JSON', 'a damaged record is no fresh budget');
  await kv.delete('web');
  await site.incident(({ attempts }) => attempts.length > 0);

  await (await connection.jetstreamManager()).streams.delete('KV_REMEDYD_GROUPS');
  await site.until(async () => (await record()).includes('"main"'));
  t.pass('a lost bucket is made again');
});
