import t from 'tap';
import { load, refuses, target, top, write } from '../../config/files.js';

const module = write('', 'own.mjs');

t.test('options keep their YAML types', async (t) => {
  const yaml = '{ n: 1.5, on: true, text: "7", none: , id: 12345678901234567890, list: [1, { v: "${V}" }] }';
  const options = { n: 1.5, on: true, text: '7', none: null, id: '12345678901234567890', list: [1, { v: '8' }] };
  const { settings } = load(
    `actuators: { one: { module: own.mjs, options: ${yaml} } }\ntargets: { a: { custom: { one: ${yaml} } } }`,
    { V: '8' },
  );
  t.strictSame(settings.actuators.get('one'), { module, options, timeoutMs: 60_000 });
  t.strictSame(settings.targets.get('a').custom, new Map([['one', options]]));
  t.strictSame(structuredClone(settings), settings, 'settings are plain data');
});

refuses('mistakes', [
  [target('custom: { own: }'), /custom.own: is not declared under actuators/],
  [`actuators: { own: {} }\n${target('custom: { own: }')}`, /own.module: is required/],
  [top('actuators: { own: { module: absent.js } }'), /absent.js" does not exist/],
  ...['exec', 'pidfile'].map((name) => [top(`actuators: { ${name}: { module: remedyd.yaml } }`), /reserved/]),
]);
