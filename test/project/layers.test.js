import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { ESLint } from 'eslint';
import t from 'tap';
import ts from 'typescript';
import tseslint from 'typescript-eslint';

const SRC = fileURLToPath(new URL('../../src', import.meta.url));

// The project's own configuration, less the rules that need types: they are slow, and the files here do not exist.
const eslint = new ESLint({
  cwd: fileURLToPath(new URL('../..', import.meta.url)),
  overrideConfig: tseslint.configs.disableTypeChecked,
});

async function rulesBrokenBy(folder, source) {
  const [{ messages }] = await eslint.lintText(source, { filePath: `src/${folder}/example.ts` });
  return messages.map(({ ruleId, message }) => ruleId ?? message);
}

for (const [folder, path] of [
  ['engine', '../store/store.js'],
  ['engine', '../rungs/process/supervisor.js'],
  ['engine', '../bus/port.js'],
  ['engine', '../sys/boot.js'],
  ['engine', '../daemon/loop.js'],
  ['contracts', '../engine/state.js'],
  ['bus/nats', '../../store/store.js'],
  ['api', '../daemon/daemon.js'],
  ['daemon', '../features/fleet/feature.js'],
  ['daemon', '../app/features.js'],
  ['features/fleet', '../paging/feature.js'],
  ['rungs/proxy', '../../repair/settings.js'],
  ['repair/code-fix', '../transforms/views.js'],
  ['repair/delivery', '../transforms/views.js'],
]) {
  t.test(`${folder} may not import ${path}`, async (t) => {
    for (const source of [
      `export * from '${path}';`,
      `await import('${path}');`,
      `export type It = import('${path}').It;`,
    ])
      t.same(await rulesBrokenBy(folder, source), ['remedyd/layers'], source);
  });
}

t.test('engine may not import node:fs', async (t) => {
  t.same(await rulesBrokenBy('engine', "export * from 'node:fs';"), ['no-restricted-imports']);
});

t.test('imports that point inward pass', async (t) => {
  t.same(await rulesBrokenBy('engine', "export * from '../contracts/words.js';"), []);
  t.same(await rulesBrokenBy('features/paging', "export * from '../../engine/state.js';"), []);
  t.same(await rulesBrokenBy('daemon', "export * from '../store/store.js';"), []);
  t.same(await rulesBrokenBy('repair/code-fix', "export * from '../delivery/types.js';"), []);
});

t.test('no circle of imports has more than 8 files', async (t) => {
  const files = readdirSync(SRC, { recursive: true }).filter((file) => /\.tsx?$/.test(file));
  const stem = (file) => file.replace(/\.\w+$/, '');
  const importsOf = (file) =>
    ts
      .preProcessFile(readFileSync(join(SRC, file), 'utf8'))
      .importedFiles.map(({ fileName }) => stem(join(dirname(file), fileName)));
  const imports = new Map(files.map((file) => [stem(file), importsOf(file)]));
  const reachOf = (file) => {
    const reached = new Set(imports.get(file));
    for (const each of reached) for (const next of imports.get(each) ?? []) reached.add(next);
    return reached;
  };
  const reach = new Map([...imports.keys()].map((file) => [file, reachOf(file)]));
  const circles = [...reach].map(([file, reached]) => [...reached].filter((other) => reach.get(other)?.has(file)));
  t.ok(reach.get('app/assemble').has('engine/engine'), 'the imports were read');
  t.same(
    circles.filter(({ length }) => length > 8),
    [],
  );
});

t.test('the engine may not read the clock', async (t) => {
  t.same(await rulesBrokenBy('engine', 'export const now = Date.now();'), ['no-restricted-globals']);
});
