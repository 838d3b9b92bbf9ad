import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import t from 'tap';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const TSC = join(ROOT, 'node_modules/typescript-7/bin/tsc');
const listed = (list) => readFileSync(join(ROOT, `src/app/${list}.ts`), 'utf8');

// While a folder is there, the compiler lets any other read the fields that it adds to the settings.
t.test('the rest builds and checks a file without the listed rungs and detectors', async (t) => {
  const copy = mkdtempSync(join(tmpdir(), 'remedyd-removal-'));
  t.teardown(() => rmSync(copy, { recursive: true }));
  for (const name of ['src', 'package.json', 'tsconfig.json'])
    cpSync(join(ROOT, name), join(copy, name), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules'), join(copy, 'node_modules'));

  // One of each list stays, as an empty list has no type.
  const line = /^ {2}import\('\.\.\/(\w+\/(?!proxy|drift)\w+)\/index\.js'\),\n/gm;
  for (const list of ['rungs', 'detectors']) {
    for (const [, folder] of listed(list).matchAll(line)) rmSync(join(copy, 'src', folder), { recursive: true });
    writeFileSync(join(copy, `src/app/${list}.ts`), listed(list).replace(line, ''));
  }
  t.match(spawnSync(process.execPath, [TSC], { cwd: copy, encoding: 'utf8' }), { status: 0, stdout: /^$/ });

  const check = (target) => {
    writeFileSync(join(copy, 'remedyd.yaml'), `targets: { a: ${target} }`);
    return execFileSync(process.execPath, ['dist/cli/main.js', 'check'], {
      cwd: copy,
      encoding: 'utf8',
      stdio: 'pipe',
    });
  };
  t.match(check('{ process: { command: x } }'), /is valid/);
  for (const key of ['controller', 'exec', 'custom', 'docker', 'accessLog', 'job', 'disk'])
    t.throws(() => check(`{ ${key}: }`), new RegExp(`targets.a.${key}: unknown key`));
});
