import t from 'tap';
import { need } from '../rigs/components.js';
import { alive, freePort, signal } from '../rigs/processes.js';
import { deployed, startSidecar } from './rig.js';

t.test('the sidecar example recovers a worker that hangs', async (t) => {
  const python = await need(t, 'python3');
  const sidecar = python && (await startSidecar(t));
  if (!sidecar) return;
  const { site } = sidecar;
  const port = await freePort();
  let output = '';
  function run(program, script) {
    const child = site.spawn(program, [deployed(`examples/sidecar/${script}`)], { env: { ORCHESTRATOR_PORT: port } });
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (output += chunk));
    return child;
  }
  const orchestrator = run(process.execPath, 'orchestrator.js');
  run(python, 'diagnoser.py');

  const workers = () =>
    fetch(`http://127.0.0.1:${port}/workers`).then(
      (response) => response.json(),
      () => ({}),
    );
  const beating = (name) =>
    site.until(async () => {
      const worker = (await workers())[name];
      return worker?.beats > 0 && worker;
    });

  await beating('worker-1');
  orchestrator.kill('SIGHUP');
  await site.until(() => output.includes('worker-1 retired') && output.includes('worker-2 retired'));
  t.same(Object.keys(await workers()), ['worker-3', 'worker-4'], 'workers come and go');
  t.match(await site.get('/targets/worker-1'), { state: 'stopped' }, 'remedyd was told');

  const hung = await beating('worker-3');
  signal(hung.pid, 'SIGSTOP');
  // The orchestrator gives its workers no environment, by which the site would find one that is left frozen.
  t.teardown(() => alive(hung.pid) && signal(hung.pid, 'SIGKILL'));
  const incident = await site.incident({ target: 'worker-3', state: 'watching' });
  t.match(incident, { class: 'crash', attempts: [{ action: 'restart', actuator: 'controller' }] });
  t.notOk(alive(hung.pid));
  t.not((await beating('worker-3')).pid, hung.pid);
  await site.until(() => output.includes('asked to verify worker-3: healthy'));
  t.notMatch(output, /NATS:|ignored|Error/);
});
