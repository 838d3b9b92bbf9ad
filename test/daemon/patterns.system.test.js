import t from 'tap';
import { running, started } from './orchestrator.js';

t.jobs = 2;
const exec = { restart: 'echo $$ >> "$REMEDYD_TARGET.starts"' };
const crash = (target) => ({ target, class: 'crash', source: 'test' });
const names = async (site) => (await site.get('/targets')).targets.map(({ name }) => name).sort();

/** Has the instance restarted, and then says that this helped. */
async function mend(site, target) {
  await site.diagnose(crash(target));
  await site.incident({ target, state: 'verifying' });
  await site.diagnose({ ...crash(target), status: 'cleared' });
  await site.incident({ target, state: 'watching' });
}

async function capped(site, target) {
  await site.diagnose(crash(target));
  const { timeline } = await site.incident({ target, reason: 'cap-reached' });
  return timeline.findLast(({ reason }) => reason === 'cap-reached').detail;
}

t.test('each instance has a budget of its own under a shared cap, and both survive a kill', async (t) => {
  const site = await running(t, {
    targets: { 'worker-*': { exec, caps: { max: 1 }, instances: { caps: { max: 3 } } }, 'worker-main': { exec } },
  });
  await mend(site, 'worker-1');
  await mend(site, 'worker-2');
  t.match(await capped(site, 'worker-1'), /at most 1 in/);

  await site.stop('SIGKILL');
  await site.start();
  t.same(await names(site), ['worker-1', 'worker-2', 'worker-main']);
  t.match(await capped(site, 'worker-2'), /at most 1 in/);
  await mend(site, 'worker-3');
  t.match(await capped(site, 'worker-4'), /at most 3 in/);
  await mend(site, 'worker-main');
  t.same(
    ['1', '2', '3', '4', 'main'].map((name) => site.starts(`worker-${name}`).length),
    [1, 1, 1, 0, 1],
  );
});

t.test('instances are bounded, and only a plain name makes one', async (t) => {
  const site = await running(t, { targets: { 'worker-*': { exec, instances: { max: 2 } } } });
  const post = (target) => site.api('POST', '/diagnoses', crash(target));
  for (const target of ['worker-$(touch spliced)', 'worker-../x', 'worker-*', `worker-${'x'.repeat(100)}`, 'other']) {
    t.equal((await post(target)).status, 400, target);
  }
  for (const target of ['worker-1', 'worker-2', 'worker-1']) t.equal((await post(target)).status, 202);
  const { status, body } = await post('worker-3');
  t.equal(status, 400);
  t.match(JSON.stringify(body), /instances.max of 2/);
  t.same(await names(site), ['worker-1', 'worker-2']);
});

t.test('an instance that nobody speaks of expires and makes room, also after a restart', async (t) => {
  const pattern = { exec, caps: { window: '1s' }, verify: { timeout: '300ms' }, instances: { max: 1, ttl: '2s' } };
  const site = await running(t, { targets: { 'worker-*': pattern } });
  await site.diagnose(crash('worker-1'));
  await site.hook.page('unverified');
  await site.stop();
  await site.start();
  await site.incident({ target: 'worker-1', state: 'resolved', reason: 'instance-expired' });
  await site.hook.resolution();
  t.same(await names(site), []);
  await site.diagnose(crash('worker-2'));
  t.equal((await started(site, 'worker-2')).length, 1);
});
