import { join } from 'node:path';
import t from 'tap';
import { loadSettings } from '../../dist/app/settings.js';
import { RUNGS } from '../../dist/app/rungs.js';
import { Rungs } from '../../dist/daemon/rungs.js';

const MODULE = `export default ({ options, log }) => ({
  capabilities: () => ['restart'], observe() {}, act() {}, undo() {},
  close: async () => log.closed.push(options),
});`;

t.test('an actuator is closed once, whether or not its configuration came into force', async (t) => {
  const config = (version, second = 'good.mjs') =>
    JSON.stringify({
      actuators: { first: { module: 'good.mjs', options: version }, second: { module: second, options: 'steady' } },
      targets: { a: { custom: { first: {} } }, b: { custom: { second: {} } } },
    });
  const dir = t.testdir({
    'good.mjs': MODULE,
    'bad.mjs': 'export default 1',
    'running.json': config('running'),
    'refused.json': config('refused', 'bad.mjs'),
    'next.json': config('next'),
    'overtaken.json': config('overtaken'),
  });
  const closed = [];
  const rungs = new Rungs(RUNGS, { log: { closed } });
  const prepare = (name) => rungs.prepare(loadSettings(join(dir, `${name}.json`)).settings);

  (await prepare('running')).commit();
  await t.rejects(prepare('refused'), /cannot load/);
  t.strictSame(closed.splice(0), ['refused'], 'a refused reload leaves nothing open');
  (await prepare('next')).commit();
  t.strictSame(closed.splice(0), ['running']);
  await prepare('overtaken');
  await Promise.all(rungs.closers().map(([, close]) => close()));
  t.strictSame(closed.sort(), ['next', 'overtaken', 'steady'], 'nor does one that a shutdown overtook');
});
