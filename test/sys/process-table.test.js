import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import t from 'tap';
import { ProcTable } from '../../dist/sys/processes/table-proc.js';

const skip = !existsSync('/proc/self/stat') && 'it needs /proc';

t.test('between two listings a search finds each new process, no thread and nothing dead', { skip }, async (t) => {
  const table = new ProcTable('TABLE_TEST');
  const target = `app-${process.pid}`;
  const marked = () => table.select(({ marker }) => marker?.target === target).map(({ pid }) => pid);
  table.warm();
  table.warm();
  const child = spawn(process.execPath, ['-e', 'console.log(); process.stdin.resume()'], {
    env: { TABLE_TEST: `child:${target}:1:1:0` },
  });
  t.teardown(() => child.kill('SIGKILL'));
  await once(child.stdout, 'data');
  t.same(marked(), [child.pid]);
  child.kill('SIGKILL');
  await once(child, 'exit');
  t.same(marked(), []);
});
