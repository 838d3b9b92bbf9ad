import t from 'tap';
import { load, write } from './files.js';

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
