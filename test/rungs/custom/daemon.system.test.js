import { fileURLToPath } from 'node:url';
import t from 'tap';
import { createSite } from '../../rigs/daemon.js';
import { outcomes, running } from '../../daemon/orchestrator.js';

t.jobs = 2;
const module = fileURLToPath(new URL('custom-module.js', import.meta.url));
const mine = { can: ['restart'] };
const probe = { exec: 'true', every: '1h' };
const withModule = (targets, more) => (site) => ({
  actuators: { mine: { module, options: { folder: site.dir }, ...more } },
  targets,
});

t.test(
  "a user's actuator is a rung: after exec, for what it says it can do, and with its own options only",
  async (t) => {
    const exec = { restart: 'exit 1', env: { TOKEN: 'not-for-the-module' } };
    const mended = { exec: 'test -e app.starts', every: '1h' };
    const site = await running(t, withModule({ app: { exec, custom: { mine }, probe: mended } }));
    t.match((await site.get('/targets/app')).rungs, [
      { actuator: 'exec' },
      { actuator: 'mine', actions: { length: 1 } },
    ]);
    const { incident } = await site.diagnose({ target: 'app', class: 'crash' });
    const { attempts, timeline } = await site.incident({ state: 'watching' });
    t.match(attempts, [
      { actuator: 'exec', outcome: 'failed' },
      { actuator: 'mine', outcome: 'healthy' },
    ]);
    t.ok(timeline.some(({ detail }) => detail?.includes(JSON.stringify({ name: 'app', options: mine }))));
    await site.until(async () =>
      JSON.stringify(await site.get(`/incidents/${incident}`)).includes('last words of app'),
    );

    await site.diagnose({ target: 'app', class: 'config-drift' });
    await site.hook.page('no-rung');
    t.equal(await site.stop(), 0);
    t.equal(site.read('closed'), 'yes');
  },
);

t.test('a module that throws pages, and one that hangs is timed out', async (t) => {
  const targets = { buggy: { custom: { mine } }, stuck: { custom: { mine }, probe } };
  const site = await running(t, withModule(targets, { timeout: '1s' }));
  site.write('buggy.fault', 'bug');
  site.write('stuck.fault', 'hang');
  for (const target of ['stuck', 'buggy']) await site.diagnose({ target, class: 'crash' });
  const { incident } = await site.hook.page('unknown-error');
  t.match(incident, { target: 'buggy', attempts: [{ detail: 'a bug in the module' }] });
  const stuck = await site.incident({ target: 'stuck', state: 'watching' });
  t.same(outcomes(stuck), ['restart healthy']);
  t.ok(stuck.timeline.some(({ reason }) => reason === 'uncertain'));
});

t.test('a module that cannot be loaded stops the start, with one line', async (t) => {
  const site = await createSite(t);
  site.configure({ actuators: { mine: { module: 'mine.mjs' } }, targets: { app: { custom: { mine } } } });
  const cases = [
    ['export default 1', /actuators.mine: .*default export is not a function/],
    ['export default () => ({ act() {} })', /lacks capabilities, observe, undo/],
    ['throw new Error("no licence")', /cannot load .*mine.mjs: no licence/],
  ];
  for (const [source, cause] of cases) {
    site.write('mine.mjs', source);
    const { code, stderr } = await site.cli('run');
    t.equal(code, 2);
    t.match(stderr, cause);
    t.notMatch(stderr, /\n +at /);
  }
});
