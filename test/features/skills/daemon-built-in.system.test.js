import { readdirSync, readFileSync } from 'node:fs';
import t from 'tap';
import { createSite } from '../../rigs/daemon.js';
import { aged, fill, KIB, mountSmall } from './disks.js';
import { outcomes, runToEnd } from './rig.js';

t.test('the built-in skills that look before they act', async (t) => {
  const site = await createSite(t);
  const rarely = { every: '1h', failures: 2, startup: '1ms' };
  const sleeper = { command: ['sleep', '600'] };
  site.configure({
    targets: {
      web: {
        process: { command: 'rm -f web.sick; exec sleep 600' },
        probe: { exec: 'test ! -e web.sick', timeout: '30s', ...rarely },
      },
      api: {
        process: sleeper,
        probe: { exec: 'test ! -e api.starved || sleep 600', timeout: '1s', ...rarely, failures: 100 },
        rebalance: { sustain: '50ms', pressure: '100%' },
      },
      batch: { process: sleeper, priority: -1 },
      vital: { process: sleeper, priority: 1 },
    },
  });
  await site.start();

  await t.test('stabilise-service restarts only what does not serve', async (t) => {
    const { pid } = await site.target('web');
    t.match(await runToEnd(site, 'stabilise-service', 'web'), { attempts: [{ steps: [{ outcome: 'not-needed' }] }] });
    t.equal((await site.target('web')).pid, pid);
    t.same(outcomes(await runToEnd(site, 'stabilise-service', 'vital')), ['scan not-needed']);
    site.write('web.sick');
    const { attempts } = await runToEnd(site, 'stabilise-service', 'web');
    t.match(attempts.at(-1), {
      skill: 'stabilise-service',
      action: 'restart',
      outcome: 'healthy',
      steps: [{ output: { serving: false } }],
    });
    t.not((await site.target('web')).pid, pid);
  });

  await t.test('diagnose-connectivity and review-behaviour run on the daemon itself', async (t) => {
    t.match(await site.cli('skill', 'run', 'review-behaviour', 'remedyd', '--wait'), { code: 0 });
    t.match(await runToEnd(site, 'diagnose-connectivity', 'remedyd'), {
      state: 'resolved',
      attempts: [{ steps: [{ output: { passed: Number } }] }],
    });
    site.write('web.sick');
    const failed = await runToEnd(site, 'diagnose-connectivity', 'remedyd');
    t.match(failed, { state: 'escalated', attempts: [{ steps: [{ output: { findings: [/web/] } }] }] });
    site.remove('web.sick');
  });

  await t.test('rebalance-load sheds lower priorities, and only under sustained pressure', async (t) => {
    t.same(outcomes(await runToEnd(site, 'rebalance-load', 'api')), ['scan not-needed']);
    t.equal((await site.get('/targets/batch')).state, 'running');
    site.write('api.starved');
    await site.api('POST', '/skills/rebalance-load/run', { target: 'api' });
    await site.target('batch', { state: 'shed' });
    t.equal((await site.get('/targets/vital')).state, 'running');
  });
});

t.test('a disk that fills up completely, with the state on it, is freed', async (t) => {
  const site = await createSite(t);
  if (!mountSmall(t, site.stateDir)) return t.pass('this machine cannot mount a filesystem', { skip: true });
  const logs = site.path('.remedyd/logs/old');
  const disk = {
    path: '.remedyd',
    every: '100ms',
    clean: [{ folder: logs, patterns: '*.log', olderThan: '30d', archive: 'cold' }],
  };
  site.configure({ targets: { host: { disk } } });
  for (const days of [1, 40, 50, 60]) aged(`${logs}/${days}.log`, 200, days);
  await site.start();
  await site.target('host', ({ detectors }) => detectors.disk?.usedPercent > 70);
  t.same(await site.incidents(), [], 'nothing happens under the threshold');

  fill(t, site.path('.remedyd/filler'));
  const freed = await site.incident({ target: 'host', class: 'contention', state: 'watching' });
  t.same(outcomes(freed), ['scan done', 'remediate done', 'verify done']);
  t.same(readdirSync(logs).sort(), ['1.log', '40.log']);
  t.match(readdirSync(site.path('cold')).sort(), [/^50\.log\.\d+T\d+Z\.gz$/, /^60\.log/]);
  const { output } = freed.attempts[0].steps[1];
  t.match(output, { files: 2, bytes: 400 * KIB, removed: [`${logs}/60.log`, `${logs}/50.log`] });
  t.equal(readFileSync(output.record, 'utf8').trim().split('\n').length, 2);

  site.remove('.remedyd/logs/old/40.log');
  aged(site.path('.remedyd/undeclared'), 520, 90);
  const page = await site.until(() => site.hook.pages().find(({ incident }) => incident.target === 'host'));
  t.match(page.incident.attempts.at(-1).detail, /nothing else that is declared is old enough/);
});

t.test('a disk that has brought its target down is freed, and known to be', async (t) => {
  const site = await createSite(t);
  if (!mountSmall(t, site.path('data'))) return t.pass('this machine cannot mount a filesystem', { skip: true });
  const clean = [{ folder: 'data', patterns: '*.log', olderThan: '1d', delete: true }];
  site.configure({
    targets: {
      app: { process: { command: 'exit 1' }, caps: { max: 1 }, disk: { path: 'data', every: '100ms', clean } },
    },
  });
  aged(site.path('data/old.log'), 500, 2);
  await site.start();
  await site.incident({ class: 'crash', reason: 'cap-reached' });
  fill(t, site.path('data/filler'));
  const { attempts } = await site.incident(
    ({ class: cause, attempts }) => cause === 'contention' && ['healthy', 'failed'].includes(attempts[0]?.outcome),
  );
  t.equal(attempts[0].outcome, 'healthy');
});
