import { createInbox } from 'nats';
import t from 'tap';
import { connect } from '../../dist/client/index.js';
import { login, startSidecar } from './rig.js';

const sidecar = await startSidecar(t);
const skip = !sidecar;
const { nats, site } = sidecar ?? {};

async function clientAs(t, user) {
  const client = await connect({ url: nats.url, source: user, ...login(user) });
  t.teardown(() => client.close());
  return client;
}

/** A bare connection, with the subjects that the server has refused it. */
async function connectAs(t, user) {
  const connection = await nats.connect({ user, pass: login(user).password });
  t.teardown(() => connection.close());
  const refused = [];
  void (async () => {
    for await (const { permissionContext } of connection.status()) {
      if (permissionContext) refused.push(permissionContext.subject);
    }
  })();
  return { connection, refused };
}

async function overhear(t, user, subject) {
  const { connection } = await connectAs(t, user);
  const heard = [];
  connection.subscribe(subject, { callback: (error, message) => heard.push(error ?? message.string()) });
  await connection.flush();
  return async () => {
    await connection.flush();
    return heard;
  };
}

await t.test('each party can do its part, and overhears nobody else', { skip }, async (t) => {
  const [diagnoser, orchestrator] = [await clientAs(t, 'diagnoser'), await clientAs(t, 'orchestrator')];
  const inboxes = await overhear(t, 'diagnoser', '_INBOX.>');
  const pages = await overhear(t, 'pager', 'remedyd.page.main');
  const events = await overhear(t, 'pager', 'remedyd.event.main.*');
  const rejections = await overhear(t, 'pager', 'remedyd.rejected.main');
  const restarted = [];
  orchestrator.onAct('orchestrator', { restart: ({ target }) => restarted.push(target) });
  diagnoser.onReobserve(() => (restarted.length > 0 ? 'healthy' : 'unhealthy'));
  await orchestrator.announce({ target: 'worker-9', intent: 'stopped' });

  await diagnoser.diagnose({ target: 'worker-1', class: 'crash' });
  await site.incident({ target: 'worker-1', state: 'watching' });
  t.same(restarted, ['worker-1']);

  await diagnoser.diagnose({ target: 'worker-2', class: 'external-load' });
  await diagnoser.diagnose({ target: 'stranger', class: 'crash' });
  for (const heard of [pages, events, rejections]) await site.until(async () => (await heard()).length > 0);
  t.match(JSON.parse((await pages())[0]), { type: 'page', incident: { target: 'worker-2' } });
  t.same(
    (await inboxes()).map((body) => JSON.parse(body)),
    [1, 2, 3].map((seq) => ({ stream: 'REMEDYD', seq })),
    "the diagnoser's inboxes hold its own acknowledgements and nothing else",
  );
});

await t.test('the daemon acknowledges, rebuilds its consumer, and is refused nothing', { skip }, async (t) => {
  const { connection } = await connectAs(t, 'remedyd');
  const { consumers } = await connection.jetstreamManager();
  await site.until(async () => (await consumers.info('REMEDYD', 'remedyd-main')).ack_floor.stream_seq === 3);
  await consumers.delete('REMEDYD', 'remedyd-main');
  await (await clientAs(t, 'diagnoser')).diagnose({ target: 'worker-3', class: 'ambiguous' });
  await site.incident({ target: 'worker-3' });
  t.notMatch(site.logs.map(({ msg }) => msg).join('\n'), /this NATS user may not/);
});

const PULL = '$JS.API.CONSUMER.MSG.NEXT.REMEDYD.remedyd-main';
const DAEMONS_OWN = ['remedyd.page.main', 'remedyd.event.main.resolved', 'remedyd.presence.main'];
const FORBIDDEN = {
  diagnoser: {
    // An act reply is a publish to the inbox of somebody else's request.
    publish: [...DAEMONS_OWN, PULL, createInbox(), 'remedyd.intent.main', 'remedyd.act.orchestrator'],
    subscribe: [...DAEMONS_OWN, '>', 'remedyd.act.orchestrator', 'remedyd.reobserve.other', 'remedyd.diagnosis.main'],
  },
  orchestrator: {
    publish: [...DAEMONS_OWN, PULL, createInbox(), 'remedyd.diagnosis.main'],
    subscribe: [...DAEMONS_OWN, '>', 'remedyd.act.other', 'remedyd.reobserve.diagnoser'],
  },
  pager: {
    publish: [...DAEMONS_OWN, PULL, 'remedyd.diagnosis.main'],
    subscribe: ['_INBOX.>', 'remedyd.act.orchestrator'],
  },
  remedyd: {
    publish: ['$JS.API.STREAM.DELETE.REMEDYD', '$JS.API.STREAM.PURGE.REMEDYD_EVENTS', 'remedyd.page.other'],
    subscribe: ['>'],
  },
};

for (const [user, { publish, subscribe }] of Object.entries(FORBIDDEN)) {
  await t.test(`${user} is refused the rest`, { skip }, async (t) => {
    const { connection, refused } = await connectAs(t, user);
    for (const subject of publish) connection.publish(subject, '{}');
    for (const subject of subscribe) connection.subscribe(subject, { callback: () => undefined });
    await site.until(() => refused.includes(subscribe.at(-1)) && refused.length >= publish.length + subscribe.length);
    t.same(refused, [...publish, ...subscribe]);
  });
}

await t.test('nobody gets in without a password', { skip }, async (t) => {
  await t.rejects(connect({ url: nats.url, source: 'anybody' }), /cannot connect.*(auth|credentials)/i);
});

await t.test('a group and the view of the fleet need no further permission', { skip }, async (t) => {
  const replica =
    "  replica: { group: web, process: { command: [sleep, '600'] } }\ngroups: { web: { caps: { max: 5 } } }\n";
  site.write('remedyd.yaml', site.read('remedyd.yaml') + replica);
  await site.api('POST', '/reload');
  const { pid } = await site.target('replica');
  await site.until(async () => (await site.get('/fleet')).cluster === 'connected');
  await site.diagnose({ target: 'replica', class: 'crash' });
  await site.target('replica', (now) => now.state === 'running' && now.pid !== pid);
  t.match(await site.get('/fleet'), { cluster: 'connected', groups: [{ name: 'web', caps: { left: 4 } }] });
});
