import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import t from 'tap';
import { openLoader } from '../../dist/app/loader.js';
import { ConfigError } from '../../dist/config/problems.js';
import { loadSettings } from '../../dist/app/settings.js';

const FULL = fileURLToPath(new URL('../fixtures/config/full.yaml', import.meta.url));

t.test('settings arrive from the child as they were loaded', async (t) => {
  const load = await openLoader({ kind: 'file', config: FULL });
  t.strictSame(await load(), loadSettings(FULL));
});

t.test('a reload reads the file again, and its refusal arrives unchanged', async (t) => {
  const folder = mkdtempSync(join(tmpdir(), 'remedyd-loader-'));
  t.teardown(() => rmSync(folder, { recursive: true }));
  const file = join(folder, 'remedyd.yaml');
  writeFileSync(file, 'targets: { db: { probe: { tcp: 5432 } } }');
  const load = await openLoader({ kind: 'file', config: file });
  await load();

  writeFileSync(file, 'mdoe: act\ntargets: { db: { proeb: {} } }');
  const error = await load().catch((refusal) => refusal);
  t.type(error, ConfigError);
  t.equal(error.exitCode, 2);
  t.equal(t.throws(() => loadSettings(file)).message, error.message);
});

t.test('a child that cannot be started, or gives no answer, is one line', async (t) => {
  const { execPath } = process;
  t.teardown(() => (process.execPath = execPath));
  for (const program of ['/nonexistent/node', 'false']) {
    process.execPath = program;
    await t.rejects(openLoader({ kind: 'file', config: FULL }), { message: /^cannot read the configuration: .+$/ });
  }
});
