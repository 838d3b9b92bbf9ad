import t from 'tap';
import { MemoryBus } from '../../dist/bus/memory.js';
import { createClient } from '../../dist/client/index.js';
import { parse } from '../bus/harness.js';
import { until } from '../rigs/until.js';

const inMs = (ms) => new Date(Date.now() + ms).toISOString();

function start(t, handlers) {
  const bus = new MemoryBus('main');
  const client = createClient(bus, { source: 'orchestrator' });
  t.teardown(() => client.close());
  const story = [];
  const tell = (word) => (request) => void story.push(`${word} ${request.target}`);
  client.onAct('orch', { restart: tell('restart'), shed: tell('shed'), unshed: tell('unshed'), ...handlers });
  let attempts = 0;
  async function ask(action, more) {
    const request = { attempt: `a${++attempts}`, target: 'w', action, ...more };
    return parse((await bus.request('remedyd.act.orch', request, new AbortController().signal)).body);
  }
  return { bus, client, story, ask };
}

t.test('an attempt runs once, whether it is repeated meanwhile, later or to new handlers', async (t) => {
  let runs = 0;
  const restart = () => new Promise((resolve) => setImmediate(resolve, `run ${++runs}`));
  const { client, ask } = start(t, { restart });
  const same = () => ask('restart', { attempt: 'same' });
  const replies = await Promise.all([same(), same()]);
  client.onAct('orch', { restart });
  replies.push(await same());
  t.same(replies, Array(3).fill({ v: 1, attempt: 'same', result: 'done', detail: 'run 1' }));
  t.match(await ask('restart'), { detail: 'run 2' });
  for (let more = 0; more < 10_000; more++) await ask('redeploy');
  t.match(await same(), { detail: 'run 3' }, 'the memory is bounded');
});

t.test('refusals and failures say why', async (t) => {
  const { ask } = start(t, {
    restart({ target }) {
      if (target === 'broken') throw new Error('x'.repeat(100_000));
      return { refused: 'draining' };
    },
  });
  t.match(await ask('restart'), { result: 'refused', detail: 'draining' });
  t.match(await ask('restart', { target: 'broken' }), { result: 'failed', detail: /^x{3999}…$/ });
  t.match(await ask('redeploy'), { result: 'refused', detail: 'no handler for redeploy' });
  t.match(await ask('toString'), { result: 'refused', detail: "request's action" });
  t.match(await ask('shed'), { result: 'refused', detail: 'needs an "until"' });
  t.match(await ask('shed', { until: inMs(1e10) }), { result: 'refused', detail: 'within the next 24 days' });
});

t.test('a shed ends at its deadline, which a renewal moves', async (t) => {
  const { ask, story } = start(t);
  const requests = [
    ['long', 200],
    ['long', 600_000],
    ['short', 600_000],
    ['short', 300],
  ];
  await Promise.all(requests.map(([target, ms]) => ask('shed', { target, until: inMs(ms) })));
  await until(() => story.includes('unshed short'));
  t.notOk(story.includes('unshed long'));
  t.equal(story.filter((line) => line === 'shed long').length, 1);
});

t.test('a deadline that has passed only ends a shed, and close ends all', async (t) => {
  const { client, ask, story } = start(t);
  t.match(await ask('shed', { until: inMs(-1) }), { result: 'done' });
  for (const target of ['w', 'x', 'y']) await ask('shed', { target, until: inMs(600_000) });
  await ask('shed', { until: inMs(-1) });
  t.same(story, ['shed w', 'shed x', 'shed y', 'unshed w']);
  await client.close();
  t.same(story.slice(4), ['unshed x', 'unshed y']);
});

t.test('a shed that threw is undone, one that was refused is not, and a failed unshed is tried again', async (t) => {
  const tried = [];
  const { ask } = start(t, {
    shed: ({ target }) => (target === 'w' ? Promise.reject(new Error('half done')) : { refused: 'no' }),
    unshed({ target }) {
      if (tried.push(target) === 1) throw new Error('not yet');
    },
  });
  t.match(await ask('shed', { target: 'x', until: inMs(600_000) }), { result: 'refused' });
  t.match(await ask('shed', { until: inMs(600_000) }), { result: 'failed' });
  await until(() => tried.length === 2);
  t.same(tried, ['w', 'w']);
});

t.test('with no unshed, the shed handler gets every request', async (t) => {
  const { ask, story } = start(t, { unshed: undefined });
  for (const ms of [600_000, 600_000, -1]) await ask('shed', { until: inMs(ms) });
  t.same(story, Array(3).fill('shed w'));
});

t.test('bad handlers are named', async (t) => {
  const { client } = start(t);
  t.throws(() => client.onAct('a.b', {}), /name of a controller/);
  t.throws(() => client.onAct('a', () => {}), /handlers must be an object/);
  t.throws(() => client.onAct('a', { restart: true }), /restart must be a function/);
  t.throws(() => client.onAct('a', { restrat() {} }), /no handler "restrat"/);
});

t.test('announce resolves only when a daemon has accepted the intent', async (t) => {
  const { bus, client } = start(t);
  const intent = { target: 'w', intent: 'deploying', ttl: '1m', revision: 7 };
  await t.rejects(client.announce(intent), /no daemon named main took the intent: nobody listens/);
  await t.rejects(client.announce({ target: 'w', intent: 'gone' }), /invalid intent: intent/);
  const replies = [{ ok: true }, { ok: false, reason: 'unknown-target', detail: 'no target w' }, { seq: 1 }];
  const received = [];
  bus.serve('remedyd.intent.main', async (body) => replies[received.push(parse(body)) - 1]);
  await client.announce(intent);
  t.same(received, [{ v: 1, ...intent }]);
  await t.rejects(client.announce(intent), /refused the intent: no target w/);
  await t.rejects(client.announce(intent), /is not a daemon's/);
});
