import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import t from 'tap';
import { ConfigReader } from '../../dist/config/load.js';
import * as v from '../../dist/config/schema/values.js';
import { rung } from '../../dist/contracts/rungs.js';
import { basisOf } from '../../dist/engine/approvals.js';
import { section as custom } from '../../dist/rungs/custom/config.js';
import { section as child } from '../../dist/rungs/process/config.js';
import { folder, load, write } from './files.js';

const cluster = {
  name: 'cluster',
  keys: () => ({ top: { cluster: v.path }, target: { cluster: v.fields({ pod: v.anyText, token: v.anyText }) } }),
  resolve: (config, { absolute }) => absolute(config.cluster ?? 'cluster.conf'),
  credentials: (file) => ({ files: [file] }),
  resolveTarget: (own) => ({ cluster: own.cluster ?? null }),
  rungs: (target) => (target.cluster ? [rung('cluster', ['restart'], 1000, { basis: target.cluster.pod })] : []),
  targetSecrets: (target) => (target.cluster?.token ? [target.cluster.token] : []),
  *targetProblems(target) {
    if (target.cluster && !target.cluster.pod) yield { path: ['cluster', 'pod'], message: 'is needed' };
  },
};
const read = (yaml) => new ConfigReader([child, custom, cluster]).file(write(yaml), {}).settings;
const basis = (settings, actuator) => {
  const pass = { world: { rules: { skills: new Map() } }, target: () => ({ generation: { declared: 'g' } }) };
  return basisOf(pass, settings.targets.get('a'), { action: 'restart', actuator });
};
const module = write('', 'own.mjs');

t.test('a section is all that a new rung needs in order to be configured', async (t) => {
  const settings = read(`actuators: { own: { module: own.mjs } }
targets: { a: { cluster: { pod: web, token: hunter2 }, custom: { own: }, process: { command: x } } }`);
  t.strictSame(
    settings.targets.get('a').rungs.map(({ actuator }) => actuator),
    ['process', 'own', 'cluster'],
  );
  t.hasStrict(settings, { secrets: ['hunter2'], credentialFiles: [join(folder, 'cluster.conf')], modules: [module] });
  t.throws(() => read('targets: { a: { cluster: {} } }'), /1:17: targets\.a\.cluster\.pod: is needed/);
  t.throws(() => read('actuators: { cluster: { module: own.mjs } }\ntargets: {}'), /reserved/);
  t.throws(() => read('targets: { a: { docker: { container: a } } }'), /docker: unknown key/);
});

t.test('an approval rests on what the rung would do', async (t) => {
  const on = (pod) => basis(read(`targets: { a: { cluster: { pod: ${pod} } } }`), 'cluster');
  t.not(on('web'), on('db'));
});

t.test('the hashes that stored approvals hold do not change', async (t) => {
  const { settings } = load(`actuators: { own: { module: own.mjs } }
targets:
  a: { controller: { name: c, actions: [] }, exec: { restart: x }, custom: { own: { n: 1 } }, docker: { label: a } }`);
  t.strictSame([basis(settings, 'exec'), basis(settings, 'own')], ['8d005Y25gmzX0Z0FYwWP', 'tZMjHQ_n_AHmq39GLDn-']);
});

t.test('the daemon loads no section, no schema of the configuration and no YAML parser', async (t) => {
  write(
    `export async function resolve(name, context, next) {
      const found = await next(name);
      if (name === 'yaml' || /\\/dist\\/(config\\/schema\\/|.*\\/config\\.js)/.test(found.url))
        throw new Error(context.parentURL + ' imports ' + name);
      return found;
    }`,
    'hook.mjs',
  );
  const rungs = ['controller', 'custom', 'exec', 'proxy'].map((name) => `rungs/${name}/actuator`);
  const detectors = ['disk', 'jobs', 'routes'].map((name) => `detectors/${name}/detector`);
  const parts = ['app/run', 'app/assemble', 'features/paging/channels/index', ...rungs, ...detectors];
  const imports = parts.map((part) => `await import('${new URL(`../../dist/${part}.js`, import.meta.url)}');`);
  const main = write(
    `(await import('node:module')).register('./hook.mjs', import.meta.url);\n${imports.join('\n')}`,
    'main.mjs',
  );
  t.doesNotThrow(() => execFileSync(process.execPath, [main]));
});
