import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer as plainServer } from 'node:http';
import { createServer as tlsServer } from 'node:https';
import { join } from 'node:path';

/** Writes a private CA, a certificate from it for `name` (server.pem and server.key), and a CA that signed nothing. */
export function issueCertificates(dir, name) {
  const issue = (file, subject, ...more) => {
    const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', `${file}.key`];
    const args = ['req', '-x509', ...key, '-subj', `/CN=${subject}`, '-out', `${file}.pem`, ...more];
    execFileSync('openssl', args, { cwd: dir, stdio: 'pipe' });
    return join(dir, `${file}.pem`);
  };
  const [caFile, strangerFile] = [issue('ca', 'a private CA'), issue('stranger', 'another CA')];
  const certFile = issue('server', name, '-CA', caFile, '-CAkey', 'ca.key', '-addext', `subjectAltName=DNS:${name}`);
  return { caFile, strangerFile, tls: { cert: readFileSync(certFile), key: readFileSync(join(dir, 'server.key')) } };
}

/** A web server in this process, which records its requests and ends with the test. */
export async function serve(t, handler, { tls, host = '127.0.0.1' } = {}) {
  const requests = [];
  const server = (tls ? tlsServer(tls) : plainServer()).on('request', (request, response) => {
    requests.push({ url: request.url, headers: request.headers, servername: request.socket.servername });
    handler(request, response);
  });
  await once(server.listen(0, host), 'listening');
  t.teardown(() => server.close().closeAllConnections());
  const { port } = server.address();
  return { url: `${tls ? 'https' : 'http'}://${host}:${port}/`, port, requests };
}
