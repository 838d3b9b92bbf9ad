import { randomBytes } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import t from 'tap';
import { createSite } from '../rigs/daemon.js';
import { freePort, signal } from '../rigs/processes.js';
import { shell } from './children.js';

t.jobs = 2;
const module = fileURLToPath(new URL('careless-actuator.js', import.meta.url));
const API_KEY = 'sloe-27-ActuatorKey';
const base64 = (bytes) => randomBytes(bytes).toString('base64');
const PEM = `-----BEGIN PRIVATE KEY-----\n${base64(36_000).replace(/.{64}/g, '$&\n')}-----END PRIVATE KEY-----`;
const JSON_KEY = JSON.stringify({ type: 'service_account', blob: base64(45_000) });

/** The stretches of a secret that stand in `shown`. */
function leaks(shown, ...secrets) {
  const text = JSON.stringify(shown);
  return secrets.flatMap((secret) => secret.match(/[\w+/-]{16}/g)).filter((part) => text.includes(part));
}

t.test('keys of 50 KB and more are redacted, also where a line of evidence cuts them', async (t) => {
  const site = await createSite(t);
  site.usual = {};
  const script = 'echo "$TLS_KEY" | head -n 20; echo "Error: bad key $ACCOUNT_KEY"; exit 1';
  site.configure({ targets: { api: shell('api', script) } });
  await site.start({ env: { TLS_KEY: PEM, ACCOUNT_KEY: JSON_KEY } });
  const incident = await site.until(async () => {
    const found = await site.incident({ target: 'api' });
    return found.evidence[0]?.lines?.length > 0 && found;
  });
  t.match(incident.evidence[0].lines.at(-1), /^Error: bad key \[redacted\]…?$/);
  t.equal(await site.stop(), 0);
  t.same(leaks([incident, site.logs, site.hook.pages()], PEM, JSON_KEY), []);
});

t.test('an error that is logged, left unhandled or fatal shows no secret', async (t) => {
  const site = await createSite(t);
  const target = { custom: { careless: {} } };
  site.configure({
    actuators: { careless: { module, options: { apiKey: API_KEY } } },
    targets: { logs: target, rejects: target, throws: target },
  });
  const { closed } = await site.start({ env: { TLS_KEY: PEM } });
  await site.diagnose({ target: 'logs', class: 'crash' });
  t.match(await site.logged(/the call failed/), {
    err: { stack: /no luck with \[redacted\].*careless-actuator/ },
    sent: { headers: ['[redacted]'] },
  });
  await site.diagnose({ target: 'rejects', class: 'crash' });
  await site.logged(/went unhandled: no luck with \[redacted\]/);
  // The crash may come before the answer.
  await site.diagnose({ target: 'throws', class: 'crash' }).catch(() => undefined);
  t.equal(await closed, 1);
  await site.logged(/^remedyd crashed: Error: no luck with \[redacted\]/);
  await site.logged(/^ {4}at .*careless-actuator\.js:\d+/);
  t.same(leaks(site.logs, API_KEY, PEM, site.read('.remedyd/token')), []);
});

t.test("a module's refusal shows no secret, on a reload or at the start", async (t) => {
  const site = await createSite(t);
  site.configure({ targets: {} });
  await site.start();
  site.configure({
    actuators: { careless: { module, options: { apiKey: API_KEY, refuse: true } } },
    targets: { db: { custom: { careless: {} } } },
  });
  const reload = await site.cli('reload');
  await site.stop();
  const start = await site.cli('run');
  for (const { stderr } of [reload, start]) t.match(stderr, /cannot load .*: \[redacted\] was refused/);
  t.equal(start.code, 2);
  t.same(leaks([reload, start, site.logs], API_KEY), []);
});

t.test('a proxy, which knows no secrets, says where it crashed and no more', async (t) => {
  const site = await createSite(t);
  const proxy = { listen: `127.0.0.1:${await freePort()}`, upstream: `http://127.0.0.1:${await freePort()}` };
  site.configure({ targets: { api: { ...shell('api'), proxy } } });
  const SESSION = base64(24);
  await site.start({ env: { SESSION, NODE_OPTIONS: `--import=${new URL('crash-on-signal.js', import.meta.url)}` } });
  const { name } = (await site.get('/targets')).targets.find((target) => target.name !== 'api');
  const log = () => site.read(`.remedyd/logs/${name}.log`);
  await site.until(() => log().includes('listening on'));
  signal((await site.target(name)).pid, 'SIGUSR2');
  await site.until(() => /remedyd crashed: TypeError\n {4}at .*crash-on-signal/.test(log()));
  t.same(leaks(log(), SESSION), []);
});
