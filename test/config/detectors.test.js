import t from 'tap';
import { load, problemsOf, write } from './files.js';

const target = (yaml, name = 'a') => `targets:\n  "${name}": { ${yaml} }`;
const job = (yaml) => target(`job: { schedule: "0 3 * * *", ${yaml} }`);
const proxy = (listen, upstream = 'http://127.0.0.1:8080', more = '') =>
  `proxy: { listen: "${listen}", upstream: "${upstream}", ${more} }`;

t.test('each mistake gets one line that names its key', async (t) => {
  for (const [content, line] of [
    [target('job: { command: x }'), /job\.schedule/],
    ...['daily', '61 * * * *', '* * *', '2031-01-01T03:00:00'].map((schedule) => [
      target(`job: { schedule: "${schedule}" }`),
      /job\.schedule: expected a cron schedule/,
    ]),
    [target('job: { schedule: "0 0 30 2 *" }'), /never comes due/],
    [job('timezone: Europe/Pariss'), /job\.timezone: .*did you mean "Europe\/Paris"/],
    [job('failures: 0'), /job\.failures/],
    [job('grace: 5'), /job\.grace: a duration needs a unit/],
    [job('timeout: 1h'), /job\.timeout: needs job\.command/],
    [job('comand: x'), /did you mean "command"/],
    [target('job: { schedule: "@daily" }, process: { command: x }'), /job: cannot be combined with process/],
    [target('controller: { name: c }, job: { schedule: "@daily" }', 'w-*'), /job: cannot be set on a pattern/],
    [target('controller: { name: c }, accessLog: a.log', 'w-*'), /accessLog: cannot be set on a pattern/],
    [target('accessLog: { path: a.log }'), /accessLog/],
    [target(proxy('127.0.0.1:8080')), /port 8080 is also that of its own upstream/],
    [target(proxy('0.0.0.0:8080', 'http://localhost:8080')), /its own upstream/],
    [target(proxy('0.0.0.0:7600')), /port 7600 is also that of the API/],
    [`${target(proxy('127.0.0.1:8000'))}\n  b: { ${proxy('localhost:8000')} }`, /the proxy of "a"/],
    [target(proxy('127.0.0.1:8000', 'https://127.0.0.1')), /proxy\.upstream: expected http:/],
    [target(proxy('127.0.0.1:8000', 'http://127.0.0.1/app')), /with no path/],
    [target(proxy('127.0.0.1:8000', 'http://127.0.0.1:99999')), /proxy\.upstream/],
    [target(proxy('127.0.0.1:8000', undefined, 'shed: [reports]')), /proxy\.shed/],
    ...['w-{id', 'w-{}', '{a}-b}', '{{id}}'].map((name) => [
      `${target('')}\nalerts: [{ match: {}, target: "${name}", class: crash }]`,
      /alerts\[0\]\.target: .* has a brace that encloses no label/,
    ]),
    [target('errors: { share: 5 }'), /errors\.share/],
    [target('errors: { count: 0 }'), /errors\.count/],
    [target('drift: { every: 0s }'), /drift\.every/],
    [target('drift: { enabled: maybe }'), /drift\.enabled/],
    [target('probe: { tcp: "127.0.0.1:1", timeout: 1s, slow: 1s }'), /probe\.slow: must be shorter/],
  ]) {
    t.match(problemsOf(content), { length: 1, 0: line }, String(line));
  }
});

t.test('a proxy may have the port of an upstream at another address', async (t) => {
  t.same(problemsOf(target(proxy('192.0.2.1:8080'))), []);
  t.same(problemsOf(target(proxy('0.0.0.0:8080', 'http://app:8080'))), []);
});

t.test('what is not on disk yet is only a warning', async (t) => {
  t.match(load(job('command: [./absent.sh]')).warnings.join('\n'), /job\.command: "\.\/absent\.sh" does not exist/);
  t.match(load(target('accessLog: absent.log')).warnings.join('\n'), /accessLog: .*does not exist/);
});

t.test('a file with every kind of target loads, with the documented defaults', async (t) => {
  write('{}', 'shop.json');
  const { settings } = load(
    `version: 1
name: store
state: .state
listen: 127.0.0.1:7700
mode: ask
onShutdown: keep
nats: { url: "nats://127.0.0.1:4333" }
docker: { enabled: false, socket: /run/docker.sock, allow: [restart] }
notify:
  team: { webhook: "http://127.0.0.1:9100/hook" }
defaults:
  caps: { max: 4, window: 20m }
  backoff: [2s, 8s]
  verify: { settle: 2s, timeout: 40s, watch: 20m }
targets:
  shop:
    process:
      command: [node, shop.js]
      env: { PORT: 3000, STOCK_URL: "\${STOCK_URL}" }
      stop: { signal: SIGINT, grace: 5s }
    probe: { http: "http://127.0.0.1:3000/up", every: 4s, timeout: 1s, failures: 2, startup: 20s }
    files: [{ path: run/shop.json, from: shop.json }]
    shed: { pause: [thumbnails], for: 2m }
    dependsOn: [stock]
    proxy: { listen: "127.0.0.1:3080", upstream: "http://127.0.0.1:3000" }
  thumbnails:
    process: { command: ./thumbnails.sh }
  "packer-*":
    controller: { name: warehouse }
  stock:
    exec: { restart: [systemctl, restart, stock] }
    docker: { container: stock }
    probe: { tcp: "127.0.0.1:3306" }
  blog:
    accessLog: blog/access.log
  invoices:
    job: { schedule: "15 1 * * *", command: ./invoices.sh }
alerts:
  - { match: { alertname: ShopSlow }, target: shop, class: contention }
`,
    { STOCK_URL: 'mysql://127.0.0.1/stock' },
  );
  t.match(settings.targets.get('invoices').job, { timeoutMs: 3_600_000, graceMs: 300_000, failures: 2 });
  t.match(settings.targets.get('blog').errors, { count: 3, windowMs: 600_000, share: 0 });
  t.match(settings.targets.get('shop'), { driftEveryMs: 5000, proxy: { hold: { timeoutMs: 30_000, max: 1000 } } });
});
