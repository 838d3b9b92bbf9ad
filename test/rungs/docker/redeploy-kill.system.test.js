import t from 'tap';
import { DockerEngine } from '../../../dist/rungs/docker/engine.js';
import { startDocker } from '../../rigs/docker.js';
import { declare, family, NEVER, redeployerAt, swapsIn } from './redeploy-rig.js';

const engine = await startDocker(t);
const test = (name, body) => engine && t.test(name, body);
t.jobs = 4;

const ALWAYS = { RestartPolicy: { Name: 'always' } };
const run = (name) => engine.run(name, { StopSignal: 'SIGKILL', HostConfig: ALWAYS });
const nextDaemon = (state, options) => redeployerAt(engine.settings().endpoint, state, options);
const redeploy = (redeployer, target) => redeployer.redeploy(target, null, NEVER);

/**
 * Runs `work` in a daemon that freezes for good just before or just after a call that changes something, at the first
 * such point that `isLast` accepts. As after a kill, none of its handlers run. Gives that point, or null if it got by.
 */
function killed(state, isLast, work) {
  return new Promise((resolve, reject) => {
    const pass = (point) => isLast(point) && new Promise(() => resolve(point));
    class Doomed extends DockerEngine {
      async call(what, task, options) {
        if (!options.changes) return super.call(what, task, options);
        await pass(`before ${what}`);
        return super.call(what, task, options).finally(() => pass(`after ${what}`));
      }
    }
    const redeployer = nextDaemon(state, { engine: new Doomed(engine.settings()) });
    work(redeployer).then(() => resolve(null), reject);
  });
}

/** `work` is killed at each point in turn. With `onTrial`, a redeploy that is not committed comes before it. */
function atEveryStep(title, name, { onTrial = false, work, points }) {
  test(`a kill at every step of ${title}`, async (t) => {
    const state = t.testdir();
    const target = declare(name);
    let old = (await run(name)).id;
    for (let step = 0; ; step++) {
      if (onTrial) await redeploy(nextDaemon(state), target);
      let passed = 0;
      const point = await killed(
        state,
        () => passed++ === step,
        (redeployer) => work(redeployer, target),
      );
      if (point === null) return t.equal(step, points, 'every point was tried');

      const redeployer = nextDaemon(state);
      await redeployer.recover(target);
      const now = await engine.inspect(name);
      const isKept = swapsIn(state).length > 0;
      const expected = { [name]: 'running', ...(isKept && { [`${name}-remedyd-old`]: 'exited' }) };
      t.strictSame(await family(engine, name), expected, point);
      t.hasStrict(now.HostConfig, ALWAYS);
      if (point.startsWith('after remove') && title === 'a commit') old = now.Id;
      await redeployer.rollback(target);
      t.hasStrict(await engine.inspect(name), { Id: old, State: { Running: true }, HostConfig: ALWAYS }, 'a way back');
    }
  });
}

atEveryStep('a redeploy', 'first', { work: redeploy, points: 12 });
atEveryStep('a redeploy over one on trial', 'second', { onTrial: true, work: redeploy, points: 14 });
atEveryStep('a rollback', 'undone', { onTrial: true, work: (each, target) => each.rollback(target), points: 12 });
atEveryStep('a commit', 'final', { onTrial: true, work: (each, target) => each.commit(target), points: 2 });
atEveryStep('a redeploy whose container cannot start', 'broken', {
  work: (redeployer) =>
    redeploy(redeployer, declare('broken', { command: ['/absent'] })).catch((error) => {
      if (!/the old container is back/.test(error.message)) throw error;
    }),
  points: 20,
});

test('a recovery does not start what a person has stopped since', async (t) => {
  const state = t.testdir();
  const rollback = async (redeployer, target) => {
    await redeploy(redeployer, target);
    await redeployer.rollback(target);
  };
  const cases = [
    ['stopped-a', 'after create', redeploy],
    ['stopped-b', 'before rename', redeploy],
    ['stopped-c', 'after start the new', redeploy],
    ['stopped-d', 'after start the old', rollback],
  ];
  for (const [name, point, work] of cases) {
    const target = declare(name);
    await run(name);
    const isLast = (each) => each.startsWith(point);
    t.ok(await killed(state, isLast, (redeployer) => work(redeployer, target)));
    await engine.docker.getContainer(name).stop();
    await nextDaemon(state).recover(target);
    const states = await family(engine, name);
    t.equal(states[name], 'exited', point);
    t.notOk(Object.values(states).includes('running'));
  }
});

test('a connection that breaks half way is uncertain, and is made good afterwards', async (t) => {
  const proxy = await engine.proxy(t);
  const redeployer = redeployerAt(proxy.endpoint, t.testdir());
  const target = declare('cut');
  await run('cut');
  proxy.intercept = ({ line }, response) => /\/start/.test(line) && Boolean(response.destroy());
  await t.rejects(redeploy(redeployer, target), { kind: 'uncertain' });
  proxy.intercept = undefined;
  await redeployer.recover(target);
  t.strictSame(await family(engine, 'cut'), { cut: 'running', 'cut-remedyd-old': 'exited' });
});
