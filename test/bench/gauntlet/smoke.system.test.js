import { execFile } from 'node:child_process';
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import t from 'tap';
import { pidsWithVariable } from '../../rigs/processes.js';

const MAIN = fileURLToPath(new URL('main.js', import.meta.url));

t.test(
  'the gauntlet measures one cell, and leaves nothing behind',
  { skip: process.platform !== 'linux' },
  async (t) => {
    const dir = mkdtempSync(join(tmpdir(), 'gauntlet-'));
    t.teardown(() => rmSync(dir, { recursive: true, force: true }));
    const env = { ...process.env, NODE_OPTIONS: '', TMPDIR: dir };
    const { stdout } = await promisify(execFile)(process.execPath, [MAIN, 'crash', 'remedyd'], { env });
    t.match(stdout, /^\| Crash: remedyd +\| +yes \| +\d+\.\d\d \| +\d+ \| +\d+ \| +\w+ \|$/m);
    t.same(readdirSync(dir), []);
    t.same(
      pidsWithVariable((variable) => variable.startsWith(`BENCH_ROOT=${dir}/`)),
      [],
    );
  },
);
