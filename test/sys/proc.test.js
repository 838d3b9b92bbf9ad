import { spawn } from 'node:child_process';
import { once } from 'node:events';
import t from 'tap';
import { markerOf } from '../../dist/sys/processes/marker.js';
import { allProcesses, childrenOf, idsIn, readProcess } from '../../dist/sys/processes/proc.js';

t.test('a search finds each process, no thread and nothing dead', async (t) => {
  const target = `app-${process.pid}`;
  const marked = () => allProcesses().flatMap(({ pid }) => (markerOf(pid, 'PROC_TEST')?.target === target ? pid : []));
  const child = spawn(process.execPath, ['-e', 'process.title = "a) (b"; console.log(); process.stdin.resume()'], {
    env: { PROC_TEST: `child:${target}:1:1:0` },
  });
  t.teardown(() => child.kill('SIGKILL'));
  await once(child.stdout, 'data');
  t.same([marked(), childrenOf(process.pid)], [[child.pid], [child.pid]]);
  t.match(readProcess(child.pid), { name: 'a) (b', parent: process.pid, frozen: false });
  t.equal(readProcess(idsIn(`/proc/${child.pid}/task`).find((id) => id !== child.pid)), null);
  child.kill('SIGKILL');
  await once(child, 'exit');
  t.same(marked(), []);
});
