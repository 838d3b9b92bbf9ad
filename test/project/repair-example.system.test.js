import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import t from 'tap';
import { noBubblewrap } from '../repair/code-fix/rig.js';
import { pidsWithVariable } from '../rigs/processes.js';
import { until } from '../rigs/until.js';

const EXAMPLE = fileURLToPath(new URL('../../deploy/examples/repair/repair.js', import.meta.url));

t.test('the repair example tells both stories, and leaves no process', async (t) => {
  const env = { ...process.env, NODE_OPTIONS: '', REPAIR_EXAMPLE_TEST: String(process.pid) };
  const args = [EXAMPLE, ...(noBubblewrap ? ['--no-sandbox'] : [])];
  const { stdout } = await promisify(execFile)(process.execPath, args, { env });
  const told = stdout.replace(/\s+/g, ' ');
  t.match(told, /"12.50"} -> 500 .* the remote has remedyd\/.* -> 200 charged 12.50 to ADA/);
  t.match(told, /EXPIRED -> 500 .* is live as generation .*=EXPIRED -> 200 50 .* rollback shop .* has reopened/);
  await until(() => pidsWithVariable((variable) => variable === `REPAIR_EXAMPLE_TEST=${process.pid}`).length === 0);
});
