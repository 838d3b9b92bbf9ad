import t from 'tap';
import { connect } from '../../../dist/client/index.js';
import { conforms, onNats, outcomes } from '../../daemon/orchestrator.js';

t.jobs = 3;
const controller = { name: 'orch' };
const exec = { restart: 'echo yes > mended' };
const onceMended = (site) => () => (site.read('mended') ? 'healthy' : 'unhealthy');

/** The exported client as an orchestrator, whose witness says healthy unless `verdict` says otherwise. */
async function orchestrate(t, nats, handlers, verdict = () => 'healthy') {
  const client = await connect({ url: nats.url, source: 'orchestrator' });
  t.teardown(() => client.close());
  client.onReobserve(verdict);
  if (handlers) client.onAct('orch', handlers);
  return client;
}

t.test(
  'restart, redeploy and shed are asked of the orchestrator, and a repeat causes nothing',
  onNats({ targets: { worker: { controller, shed: { for: '2s' } } } }, async (t, { site, nats, peer }) => {
    const [story, requests] = [[], []];
    const tell = (word) => (request) => {
      requests.push(request);
      story.push(word);
      return `${word} went well`;
    };
    const words = ['restart', 'redeploy', 'shed', 'unshed'];
    const client = await orchestrate(t, nats, Object.fromEntries(words.map((word) => [word, tell(word)])));
    for (const [cause, action] of Object.entries({
      crash: 'restart',
      'config-drift': 'redeploy',
      contention: 'shed',
    })) {
      await client.diagnose({ target: 'worker', class: cause });
      const { attempts } = await site.incident({ class: cause, state: 'watching' });
      t.match(attempts, [{ action, actuator: 'controller', outcome: 'healthy' }]);
    }
    await site.stop('SIGKILL');
    await site.until(() => story.includes('unshed'));
    t.ok(Date.now() >= Date.parse(requests[2].until) - 50, 'the shed ends at its deadline, with the daemon dead');

    const replies = [];
    for (const request of requests) {
      replies.push(
        (await peer.connection.request('remedyd.act.orch', JSON.stringify(request), { timeout: 30_000 })).json(),
      );
    }
    t.match(replies[0], { attempt: requests[0].attempt, result: 'done', detail: 'restart went well' });
    t.same(story, words);
    conforms(t, 'act-request', requests);
    conforms(t, 'act-reply', replies);
  }),
);

t.test(
  'a shed outlasts a shutdown of the daemon, but not the client',
  onNats({ targets: { worker: { controller, shed: { for: '1h' } } } }, async (t, { site, nats }) => {
    let shed = false;
    const client = await orchestrate(t, nats, { shed: () => (shed = true), unshed: () => (shed = false) });
    await client.diagnose({ target: 'worker', class: 'contention' });
    await site.incident({ state: 'watching' });
    await site.stop();
    t.ok(shed);
    await client.close();
    t.notOk(shed);
  }),
);

t.test(
  'an orchestrator that is away for a moment is asked again, as one attempt',
  onNats({ targets: { worker: { controller } } }, async (t, { site, nats }) => {
    const client = await orchestrate(t, nats, null);
    await client.diagnose({ target: 'worker', class: 'crash' });
    await site.incident({ state: 'acting' });
    let restarts = 0;
    client.onAct('orch', { restart: () => restarts++ });
    t.same(outcomes(await site.incident({ state: 'watching' })), ['restart healthy']);
    t.equal(restarts, 1);
  }),
);

t.test(
  'with no responder at all, the next rung takes over',
  onNats({ targets: { worker: { controller, exec } } }, async (t, { site, nats }) => {
    const client = await orchestrate(t, nats, null, onceMended(site));
    await client.diagnose({ target: 'worker', class: 'crash' });
    t.match((await site.incident({ state: 'watching' })).attempts, [
      { actuator: 'controller', outcome: 'failed', detail: /nobody listens on remedyd.act.orch/ },
      { actuator: 'exec', outcome: 'healthy' },
    ]);
  }),
);

t.test(
  'a refusal moves to the next rung at once, on the same budget',
  onNats({ targets: { worker: { controller, exec, tries: 2 } } }, async (t, { site, nats }) => {
    const client = await orchestrate(t, nats, { restart: () => ({ refused: 'it is not mine' }) }, onceMended(site));
    await client.diagnose({ target: 'worker', class: 'crash' });
    t.match((await site.incident({ state: 'watching' })).attempts, [
      { actuator: 'controller', outcome: 'failed', detail: 'the controller orch refused to restart: it is not mine' },
      { actuator: 'exec', outcome: 'healthy' },
    ]);
    t.same((await site.get('/targets/worker')).budgets.restart, { left: 1, max: 3 });
  }),
);

t.test(
  'silence is observed and not repeated, and a reply that makes no sense pages',
  onNats(
    { targets: { quiet: { controller: { ...controller, timeout: '1s' } }, odd: { controller: { name: 'odd' } } } },
    async (t, { site, nats, peer }) => {
      peer.connection.subscribe('remedyd.act.odd', { callback: (_error, message) => message.respond('OK') });
      await peer.connection.flush();
      const verdict = ({ target }) => (target === 'quiet' ? 'healthy' : 'unhealthy');
      const client = await orchestrate(t, nats, { restart: () => new Promise(() => {}) }, verdict);
      for (const target of ['quiet', 'odd']) await client.diagnose({ target, class: 'crash' });
      const quiet = await site.incident({ target: 'quiet', state: 'watching' });
      t.same(outcomes(quiet), ['restart healthy']);
      t.match(
        quiet.timeline.find(({ reason }) => reason === 'uncertain'),
        { detail: /did not answer within 1s/ },
      );
      const { incident } = await site.hook.page('unknown-error');
      t.match(incident, { target: 'odd', attempts: [{ detail: /cannot be read/ }] });
    },
  ),
);
