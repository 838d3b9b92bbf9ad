import { createHash, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Log } from '../contracts/log.js';
import { MESSAGE_MAX_BYTES } from '../contracts/messages.js';
import type { Address } from '../contracts/settings.js';
import { codeOf, messageOf, UserError } from '../text/errors.js';
import type { Control } from './control.js';
import { HttpError, type Answer } from './route.js';
import { ROUTES } from './routes/index.js';

const REQUEST_TIMEOUT_MS = 30_000;
const CONNECTIONS_MAX = 1024;
const CLOSE_GRACE_MS = 500;
const ADMIN = 'admin';
const COMPILED = ROUTES.map((each) => ({ ...each, pattern: RegExp(`^${each.path.replace(/\{\w+\}/g, '([^/]+)')}$`) }));

export interface Api {
  readonly url: string;
  /** Until this is called, every request is answered 503. */
  open(control: Control, token: string): void;
  close(): Promise<void>;
}

const sha256 = (text: string): Buffer => createHash('sha256').update(text).digest();

/** Stops one byte past the limit, so that the route can refuse an oversized body without our holding it. */
function readBody(request: IncomingMessage, maxBytes: number): Promise<Uint8Array> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let bytes = 0;
    const done = (): void => resolve(Buffer.concat(chunks));
    request.on('end', done).on('error', reject);
    request.on('data', (chunk: Buffer) => {
      if (bytes > maxBytes) return;
      chunks.push(chunk);
      bytes += chunk.length;
      if (bytes > maxBytes) done();
    });
  });
}

function decodeSegment(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    throw new HttpError(400, 'invalid', 'the path is not valid percent-encoding');
  }
}

async function route(request: IncomingMessage, control: Control, tokenHash: Buffer): Promise<Answer> {
  const [, rawPath = '', search] = /^([^?]*)\??(.*)$/s.exec(request.url ?? '') ?? [];
  const path = rawPath.endsWith('/') ? rawPath.slice(0, -1) : rawPath;
  if (path.startsWith('/api/')) {
    const token = /^Bearer +(\S+)$/i.exec(request.headers.authorization ?? '')?.[1];
    if (token === undefined || !timingSafeEqual(sha256(token), tokenHash)) {
      throw new HttpError(401, 'unauthorized', 'send "Authorization: Bearer" with the token in the state folder');
    }
  }
  const onPath = COMPILED.filter(({ pattern }) => pattern.test(path));
  const found = onPath.find(({ method }) => method === (request.method === 'HEAD' ? 'GET' : request.method));
  if (!found) {
    throw onPath[0]
      ? new HttpError(405, 'wrong-method', `this route takes ${onPath[0].method}`)
      : new HttpError(404, 'unknown-route', 'there is no such route');
  }
  const params = (found.pattern.exec(path) ?? []).slice(1).map(decodeSegment);
  const body = await readBody(request, found.maxBytes ?? MESSAGE_MAX_BYTES);
  const header = (name: string): string | undefined => request.headersDistinct[name]?.[0];
  return found.answer({ control, params, query: new URLSearchParams(search), body, header, actor: ADMIN });
}

function send(response: ServerResponse, answer: Answer): void {
  response.writeHead(answer.status, {
    'content-type': 'body' in answer ? 'application/json; charset=utf-8' : answer.type,
    'cache-control': 'no-store',
    'x-content-type-options': 'nosniff',
    ...(answer.status === 401 && { 'www-authenticate': 'Bearer' }),
    ...answer.headers,
  });
  if ('stream' in answer) answer.stream(response);
  else response.end('body' in answer ? `${JSON.stringify(answer.body)}\n` : answer.text);
}

function failure(error: unknown, log: Log): Answer {
  if (error instanceof HttpError)
    return { status: error.status, headers: error.headers, body: { error: error.message, reason: error.reason } };
  if (codeOf(error) !== 'ECONNRESET') log.error({}, `an API request failed: ${messageOf(error)}`);
  return { status: 500, body: { error: "the request failed; the daemon's log says why", reason: 'internal' } };
}

function cannotListen({ host, port }: Address, cause: unknown): UserError {
  const why = {
    EADDRINUSE: 'the port is already in use',
    EACCES: 'this user may not use that port',
    EADDRNOTAVAIL: 'this machine has no such address',
  }[codeOf(cause) ?? ''];
  return new UserError(`cannot listen on ${host}:${port}: ${why ?? messageOf(cause)}; set "listen" to another`, 1, {
    cause,
  });
}

function urlOf({ address, port }: AddressInfo): string {
  const host = address === '0.0.0.0' || address === '::' ? '127.0.0.1' : address;
  return `http://${host.includes(':') ? `[${host}]` : host}:${port}`;
}

export async function listen(address: Address, log: Log): Promise<Api> {
  let answer: (request: IncomingMessage) => Promise<Answer> = () =>
    Promise.reject(new HttpError(503, 'starting', 'the daemon is starting'));
  const server = createServer(
    { requestTimeout: REQUEST_TIMEOUT_MS, headersTimeout: REQUEST_TIMEOUT_MS },
    (request, response) => {
      void answer(request)
        .catch((error: unknown) => failure(error, log))
        .then((result) => send(response, result));
    },
  );
  server.maxConnections = CONNECTIONS_MAX;
  await once(server.listen(address), 'listening').catch((error: unknown) => {
    throw cannotListen(address, error);
  });
  server.on('error', (error) => log.error({}, `the API could not take a connection: ${error.message}`));

  return {
    url: urlOf(server.address() as AddressInfo),
    open(control, token) {
      const tokenHash = sha256(token);
      answer = (request) => route(request, control, tokenHash);
    },
    async close() {
      const timer = setTimeout(() => server.closeAllConnections(), CLOSE_GRACE_MS);
      await once(server.close(), 'close');
      clearTimeout(timer);
    },
  };
}
