import { once } from 'node:events';
import { need } from './components.js';
import { freePort } from './processes.js';
import { until } from './until.js';

/** A real Alertmanager on loopback that only keeps alerts, and forgets them when it restarts. Null if the test was skipped. */
export async function startAlertSink(t, site) {
  const program = await need(t, 'alertmanager');
  if (!program) return null;
  site.write('sink.yml', 'route: { receiver: nobody }\nreceivers: [{ name: nobody }]\n');
  const address = `127.0.0.1:${await freePort()}`;
  const url = `http://${address}`;
  const flags = [
    '--config.file=sink.yml',
    '--storage.path=sink',
    `--web.listen-address=${address}`,
    '--cluster.listen-address=',
  ];
  let child;
  async function start() {
    child = site.spawn(program, flags, { stdio: 'ignore' });
    await until(async () => (await fetch(`${url}/-/ready`).catch(() => null))?.ok);
  }
  await start();
  return {
    url,
    firing: async (name = 'RemedydPage') =>
      (await (await fetch(`${url}/api/v2/alerts`)).json()).filter(({ labels }) => labels.alertname === name),
    async restart() {
      child.kill('SIGKILL');
      await once(child, 'exit');
      await start();
    },
  };
}
