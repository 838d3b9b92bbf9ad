import { once } from 'node:events';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { BIN } from '../rigs/daemon.js';

export const secretOf = (name) => `${name}-0123456789abcdef`;

/** A `tokens` section, from the roles or the whole entry of each name. */
export const tokens = (entries) =>
  Object.fromEntries(
    Object.entries(entries).map(([name, entry]) => [
      name,
      { token: secretOf(name), ...(typeof entry === 'string' ? { roles: entry } : entry) },
    ]),
  );

/** `fetch` would not send a Host header of our choosing. */
export async function open(site, method, path, { token, headers, body } = {}) {
  const authorization = token === undefined ? {} : { authorization: `Bearer ${token}` };
  const sent = request(site.url + path, { method, headers: { ...authorization, ...headers } });
  const [response] = await once(sent.end(typeof body === 'object' ? JSON.stringify(body) : body), 'response');
  return response;
}

export async function ask(site, method, path, options) {
  const response = await open(site, method, path, options);
  const type = response.headers['content-type'];
  if (type === 'text/event-stream') response.destroy();
  const raw = type === 'text/event-stream' ? '' : await text(response);
  const body = raw && type.startsWith('application/json') ? JSON.parse(raw) : raw;
  return { status: response.statusCode, headers: response.headers, body };
}

/** Collects what an event stream says, until it has `ended`. */
export async function follow(site, token) {
  const response = await open(site, 'GET', '/api/v1/events', { token });
  const stream = { status: response.statusCode, text: '', ended: false, close: () => response.destroy() };
  stream.events = () =>
    [...stream.text.matchAll(/^event: (.*)\ndata: (.*)\n\n/gm)].map(([, event, data]) => ({
      event,
      data: JSON.parse(data),
    }));
  response.setEncoding('utf8').on('data', (chunk) => (stream.text += chunk));
  response.on('error', () => undefined).on('close', () => (stream.ended = true));
  return stream;
}

/** Starts the CLI with more variables. The output grows until it is `done`. */
export function startCli(site, env, ...args) {
  const child = site.spawn(process.execPath, [BIN, ...args], { env });
  const run = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) child[name].on('data', (chunk) => (run[name] += chunk));
  run.done = once(child, 'close').then(([code]) => ({ code, stdout: run.stdout, stderr: run.stderr }));
  return run;
}
