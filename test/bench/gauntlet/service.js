// The service of every trial. An answer costs WORK_MS of CPU time, and needs a sound live/app.json and the database.
// While the file `poison` exists, it dies two seconds after each start.
import { spawn } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { createServer, get } from 'node:http';

const { API_PORT, DB_PORT, WORK_MS } = process.env;
const POISONED_LIFE_MS = 2000;
/** Else a service that was starved would go on failing while it worked for clients that left long ago. */
const ABANDONED_MS = 2000;

function cpuMs() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

function serve(response, request) {
  if (Date.now() - Number(request.headers['x-sent-ms']) > ABANDONED_MS) return response.destroy();
  const end = cpuMs() + Number(WORK_MS);
  while (cpuMs() < end);
  const answer = (status) => response.writeHead(status).end();
  if (!JSON.parse(readFileSync('live/app.json', 'utf8')).sound) return answer(500);
  get(`http://127.0.0.1:${DB_PORT}/`, (reply) => reply.resume() && answer(200)).on('error', () => answer(503));
}

/** A worker that inherits the listening socket, never accepts from it and ignores SIGTERM. */
function leak(response) {
  const stdio = ['ignore', 'ignore', 'ignore', server._handle.fd];
  spawn('sh', ['-c', 'trap "" TERM; exec sleep 600'], { stdio }).on('spawn', () => response.end());
}

const ROUTES = {
  '/': serve,
  '/pid': (response) => response.end(String(process.pid)),
  '/leak': leak,
  '/deadlock': (response) => response.end(() => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)),
};

const server = createServer((request, response) => ROUTES[request.url](response, request));
server.listen(Number(API_PORT), '127.0.0.1');
setTimeout(() => existsSync('poison') && process.exit(1), POISONED_LIFE_MS);
