import { once } from 'node:events';
import { connect } from 'node:net';
import { need } from './components.js';
import { freePort } from './processes.js';
import { until } from './until.js';

const TEMP_PATHS = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'];

/**
 * Configures a real nginx in a site's folder, which logs to access.log there, and gives the command that runs it.
 * `locations` is the inside of its one server block, and `main` its first lines.
 * Null if the test was skipped for want of one.
 */
export async function configureNginx(t, site, locations, main = 'daemon off; master_process off;') {
  const program = await need(t, 'nginx');
  if (!program) return null;
  const port = await freePort();
  site.write(
    'nginx.conf',
    `${main} pid nginx.pid; error_log nginx.errors; events {}
    http {
      access_log access.log combined; keepalive_requests 100000;
      ${TEMP_PATHS.map((name) => `${name}_temp_path nginx-${name};`).join(' ')}
      server { listen 127.0.0.1:${port}; ${locations} }
    }`,
  );
  const command = [program, '-p', site.dir, '-c', 'nginx.conf', '-e', 'nginx.errors'];
  return { command, port, url: `http://127.0.0.1:${port}` };
}

/** Runs such an nginx, which ends with the site. */
export async function startNginx(t, site, locations) {
  const nginx = await configureNginx(t, site, locations);
  if (!nginx) return null;
  const { command, port, url } = nginx;
  // A zone with an odd offset, spelt so that it needs no database.
  const child = site.spawn(command[0], command.slice(1), {
    env: { TZ: 'IST-5:30' },
  });
  await until(async () => {
    if (child.exitCode !== null) throw new Error(`nginx ended: ${site.read('nginx.errors')}`);
    const socket = connect(port, '127.0.0.1');
    return once(socket, 'connect').then(
      () => socket.destroy(),
      () => false,
    );
  });
  return { port, url, reopenLogs: () => child.kill('SIGUSR1') };
}

/** Sends the same request several times, one after the other. */
export async function send(url, times = 1, options = {}) {
  for (let sent = 0; sent < times; sent++) await (await fetch(url, options)).arrayBuffer();
}

/** Writes bytes that no client library would, and waits for the server to hang up. */
export async function sendRaw(port, text) {
  const socket = connect(port, '127.0.0.1').resume();
  socket.write(text, 'latin1');
  await once(socket, 'close');
}

/** Many requests on one connection, without waiting for each answer. */
export function pipeline(port, path, times) {
  const head = `GET ${path} HTTP/1.1\r\nHost: shop\r\n`;
  return sendRaw(port, `${`${head}\r\n`.repeat(times - 1)}${head}Connection: close\r\n\r\n`);
}
