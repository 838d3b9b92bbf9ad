// What every actuator has to do, asked the way the daemon asks: `await conformance(t, fixture)`.
//
// The fixture holds a real target that is running:
//   actuator, target
//   capabilities   the actions that it must offer; each of them is carried out
//   observes       false if it cannot see the target, so that `unknown` is the right answer
//   instance()     a value that changes whenever the target is restarted or redeployed
//   members        for shed: the request's members. Leave it out where the controller chooses what yields
//   isShed()       for shed: whether the work is yielding now
//   hang(t)        makes the next restart hang, and gives `{ begun }`: a function that is true once one is under way
//   faults         for each kind of failure that it can provoke for real, a function like `hang` that makes every
//                  restart fail so, and gives `{ detail }`: a pattern for the message
// `hang` and the faults may be async, and put things right in `t.teardown`. What they give may also hold a `target`, an
// `action`, `members` or an `actuator` to use in place of the usual one.
import { randomUUID } from 'node:crypto';
import { callActuator } from '../../dist/daemon/actuator-call.js';
import { until } from '../rigs/until.js';

const never = new AbortController().signal;
const LONG_MS = 600_000;
const RETRY_MS = [1, 1, 1];

/** A request as the daemon would make it. */
export function requestFor(target, action, changes) {
  return {
    action,
    attempt: randomUUID(),
    target,
    incident: { id: 'i-1', class: action === 'shed' ? 'contention' : 'crash', source: 'test' },
    untilMs: action === 'shed' ? Date.now() + LONG_MS : null,
    members: [],
    rejected: null,
    ...changes,
  };
}

export function call(work, options) {
  return callActuator(work, { timeoutMs: 60_000, signal: never, retryMs: RETRY_MS, ...options });
}

export async function conformance(t, fixture) {
  const { actuator, target, capabilities, observes = true, members = [], faults = {} } = fixture;
  const can = (action) => capabilities.includes(action);
  const done = (t, result, what) => t.equal(result.failure, null, what, { detail: result.detail });
  const act = (request, options) => call((signal) => actuator.act(request, signal), options);
  const changedFrom = (before) => until(async () => (await fixture.instance()) !== before);
  const shedIs = (wanted) => until(async () => Boolean(await fixture.isShed()) === wanted);

  async function undo(t, { action, attempt, untilMs }, what) {
    const targets = action === 'shed' && members.length > 0 ? members.map((member) => member.target) : [target];
    for (const each of targets) {
      done(t, await call((signal) => actuator.undo({ action, attempt, target: each, untilMs }, signal)), what);
    }
  }

  /** Acts on what `hang` or a fault has prepared, and keeps each call that this takes. */
  function provoke(prepared, options) {
    const request = requestFor(prepared.target ?? target, prepared.action ?? 'restart');
    request.members = prepared.members ?? (request.action === 'shed' ? members : []);
    const calls = [];
    const work = (signal) => {
      calls.push((prepared.actuator ?? actuator).act(request, signal));
      return calls.at(-1);
    };
    return { calls, result: call(work, options) };
  }

  await t.test('capabilities', async (t) => {
    t.same([...actuator.capabilities(target)].sort(), [...capabilities].sort());
  });

  await t.test('observe', async (t) => {
    const before = await fixture.instance();
    t.equal((await actuator.observe(target, never)).state, observes ? 'running' : 'unknown');
    t.equal(await fixture.instance(), before, 'to look changes nothing');
  });

  await t.test('undo where nothing was done', async (t) => {
    const before = await fixture.instance();
    for (const action of ['shed', 'redeploy'].filter(can)) await undo(t, requestFor(target, action), action);
    t.equal(await fixture.instance(), before);
    if (can('shed')) t.notOk(await fixture.isShed());
  });

  for (const action of ['restart', 'redeploy'].filter(can)) {
    await t.test(action, async (t) => {
      const before = await fixture.instance();
      const request = requestFor(target, action);
      done(t, await act(request), action);
      await changedFrom(before);
      if (observes) await until(async () => (await actuator.observe(target, never)).state === 'running');
      if (action !== 'redeploy') return;
      await actuator.commit?.(target, never);
      const deployed = await fixture.instance();
      await undo(t, request, 'undo');
      await undo(t, request, 'undo again');
      t.equal(await fixture.instance(), deployed, 'what is committed, or cannot be taken back, stays');
    });
  }

  if (can('shed')) {
    await t.test('shed, renew and undo', async (t) => {
      const [first, renewal] = [requestFor(target, 'shed', { members }), requestFor(target, 'shed', { members })];
      done(t, await act(first), 'shed');
      await shedIs(true);
      done(t, await act(renewal), 'renew');
      t.ok(await fixture.isShed());
      await undo(t, renewal, 'undo');
      await shedIs(false);
      await undo(t, renewal, 'undo again');
      t.notOk(await fixture.isShed());
    });

    await t.test('a shed ends with nobody to undo it', async (t) => {
      const request = requestFor(target, 'shed', { members, untilMs: Date.now() + 1500 });
      done(t, await act(request), 'shed');
      await shedIs(false);
      t.ok(Date.now() >= request.untilMs - 50, 'and not before its time');
      await undo(t, request, 'a late undo');
    });
  }

  await t.test('a call that is cancelled beforehand does nothing', async (t) => {
    const before = await fixture.instance();
    const signal = AbortSignal.abort(new Error('called off'));
    t.equal((await act(requestFor(target, 'restart'), { signal })).failure, 'cancelled');
    await t.rejects(async () => actuator.act(requestFor(target, 'restart'), signal));
    t.equal(await fixture.instance(), before);
  });

  for (const [kind, prepare] of Object.entries(faults)) {
    await t.test(`a failure that is ${kind}`, async (t) => {
      const prepared = await prepare(t);
      const { calls, result } = provoke(prepared);
      const { failure, detail } = await result;
      t.equal(failure, kind, 'is sorted so', { detail });
      t.match(detail, prepared.detail ?? /\w/);
      t.notMatch(detail, /\n/);
      t.equal(calls.length, kind === 'transient' ? 1 + RETRY_MS.length : 1, 'only a transient one is tried again');
    });
  }

  await t.test('cancel', async (t) => {
    const prepared = await fixture.hang(t);
    const cancel = new AbortController();
    const { calls, result } = provoke(prepared, { signal: cancel.signal, timeoutMs: LONG_MS });
    await until(prepared.begun);
    cancel.abort(new Error('called off'));
    t.equal((await result).failure, 'cancelled');
    t.equal((await Promise.allSettled(calls)).length, 1, 'the call settles, and is not repeated');
  });

  await t.test('time-out', async (t) => {
    const { calls, result } = provoke(await fixture.hang(t), { timeoutMs: 300 });
    t.equal((await result).failure, 'uncertain');
    t.equal((await Promise.allSettled(calls)).length, 1, 'the call settles, and is not repeated');
  });
}
