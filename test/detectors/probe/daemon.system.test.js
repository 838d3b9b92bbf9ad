import { createServer } from 'node:net';
import t from 'tap';
import { createSite } from '../../rigs/daemon.js';
import { alive, freePort, signal } from '../../rigs/processes.js';
import {
  allPages,
  fileProbe,
  LATE_TRIALS,
  linesIn,
  outcomes,
  probeRounds,
  running,
  shell,
} from '../../daemon/children.js';

t.jobs = 3;

/** Each gives a target, and a way to make its present instance stop serving while it stays alive. */
const KINDS = {
  async HTTP(site) {
    const api = await site.service('api', { probe: { timeout: '1s', failures: 2 } });
    return { api, hang: () => fetch(`${api.probe.http}hang`) };
  },
  async TCP() {
    const port = await freePort();
    const server = `const s = net.createServer((c) => c.destroy()).listen(${port}, "127.0.0.1");
      process.on("SIGUSR2", () => s.close()); setInterval(() => {}, 1e6)`;
    const api = { ...shell('api', `exec '${process.execPath}' -e '${server}'`), probe: { tcp: port, every: '100ms' } };
    return { api, hang: (pid) => signal(pid, 'SIGUSR2') };
  },
  command(site) {
    const api = { ...shell('api', 'rm -f api.sick; echo up > up; exec sleep 600'), probe: fileProbe('api') };
    return { api, hang: () => site.until(() => site.read('up')).then(() => site.write('api.sick')) };
  },
};

for (const [kind, make] of Object.entries(KINDS)) {
  t.test(`${kind} probe: it detects a hang, and is the witness of the restart`, async (t) => {
    const site = await createSite(t);
    const { api, hang } = await make(site);
    site.configure({ targets: { api } });
    await site.start();
    const pid = await running(site, 'api');
    await hang(pid);

    const incident = await site.incident({ class: 'crash', state: 'watching' });
    t.equal(incident.timeline[0].reason, 'probe-failing');
    t.match(incident.evidence, [{ kind: 'probe' }]);
    t.match(incident.attempts, { length: 1, 0: { action: 'restart', outcome: 'healthy', detail: /probe/ } });
    t.notOk(alive(pid));
    t.same(await allPages(site), []);
  });
}

t.test('being alive does not verify a restart while the probe still fails', async (t) => {
  const site = await createSite(t);
  const port = await freePort();
  const api = { ...shell('api'), ...LATE_TRIALS, probe: { tcp: port, every: '100ms', startup: '0s' } };
  site.configure({ defaults: { caps: { max: 2 }, verify: { timeout: '300ms' } }, targets: { api } });
  await site.start();
  await site.hook.page('cap-reached');
  t.same(outcomes(await site.incident()), ['restart failed', 'restart failed']);

  const server = createServer((connection) => connection.destroy()).listen(port, '127.0.0.1');
  t.teardown(() => server.close());
  await site.hook.resolution();
  t.equal((await site.incident()).state, 'watching');
});

t.test('failures count only once the start-up allowance is over, or the probe has passed', async (t) => {
  const site = await createSite(t);
  const slow = (name, startup) => ({ ...shell(name), probe: fileProbe(name, { startup, failures: 1 }) });
  site.configure({ targets: { patient: slow('patient', '10m'), strict: slow('strict', '500ms') } });
  for (const name of ['patient', 'strict']) site.write(`${name}.sick`);
  await site.start();

  await site.until(() => site.starts('strict').length === 2);
  await probeRounds(site, 'patient', 2);
  t.match(await site.get('/targets/patient'), { state: 'starting', incidents: { length: 0 } });

  site.remove('patient.sick');
  const pid = await running(site, 'patient');
  t.same(site.starts('patient'), [pid]);
  site.write('patient.sick');
  await site.until(() => site.starts('patient').length === 2);
});

t.test('failures that are not in a row are no hang', async (t) => {
  const site = await createSite(t);
  const exec = 'echo >> api.probes; test $(($(wc -l < api.probes) % 3)) = 1';
  site.configure({ targets: { api: { ...shell('api'), probe: fileProbe('api', { exec, every: '20ms' }) } } });
  await site.start();
  await probeRounds(site, 'api', 12);
  t.same(await site.incidents(), []);
});

t.test('a probe command that hangs leaves nothing behind, at its time-out or at shutdown', async (t) => {
  const site = await createSite(t);
  const hanging = (name, timeout) => {
    const exec = `trap '' TERM; sleep 600 & printf '%s\\n' $$ $! >> ${name}.pids; wait`;
    return { probe: { exec, every: '50ms', timeout, startup: '0s' } };
  };
  site.configure({ targets: { short: hanging('short', '200ms'), long: hanging('long', '10m') } });
  await site.start();
  const pids = (name) => linesIn(site.read(`${name}.pids`)).map(Number);
  await site.until(() => pids('short').length >= 8 && pids('long').length === 2);
  await site.until(() => !pids('short').slice(0, 6).some(alive));
  t.match((await site.incident({ target: 'short' })).evidence, [{ summary: /no answer in 200ms/ }]);

  t.equal(await site.stop(), 0);
  await site.until(() => ![...pids('short'), ...pids('long')].some(alive));
});
