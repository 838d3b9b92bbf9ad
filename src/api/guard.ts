import type { IncomingMessage } from 'node:http';
import { isIP } from 'node:net';
import { ADMIN } from '../contracts/roles.js';
import type { Role } from '../contracts/words.js';
import { HttpError, quoted, type Authenticator, type Caller, type Reach, type Route } from './route.js';

const METRICS_PATH = '/metrics';
/** A probe has no token, and comes by whatever name its platform gives the daemon. */
const PROBE_PATHS = ['/healthz', '/readyz'];
const PROXY_HEADERS = ['forwarded', 'x-forwarded-for', 'x-real-ip'];
const HOST_AND_PORT = /^(\[[\da-f:.]+\]|[\w.-]+)(:\d*)?$/i;

/** Whoever calls a route that needs no token. */
const NOBODY: Caller = { actor: 'anonymous', roles: [], source: null, digest: '', expiresAtMs: null };

export function isLoopback(address: string | undefined): boolean {
  return /^(::1$|(::ffff:)?127\.)/.test(address ?? '');
}

const bare = (name: string): string => name.toLowerCase().replace(/^\[|\]$|\.$/g, '');
const parse = (url: string): URL | null => (URL.canParse(url) ? new URL(url) : null);
const isNamed = (name: string, names: readonly string[]): boolean => names.some((each) => bare(each) === bare(name));

/** DNS rebinding needs a name whose records a stranger controls, which rules out addresses and localhost. */
function isOwnHost(host: string | undefined, { url, listen, hosts }: Reach): boolean {
  if (host === undefined) return true;
  // The URL parser would pass over a user or a path, and find a host inside what is none.
  if (!HOST_AND_PORT.test(host)) return false;
  const name = bare(parse(`http://${host}`)?.hostname ?? '');
  const own = [listen, new URL(url).hostname, ...hosts];
  return isIP(name) !== 0 || /(^|\.)localhost$/.test(name) || isNamed(name, own);
}

/** A proxy in front may rewrite Host, so the names that people use count whatever that says. */
function checkOrigin({ headers: { origin, host } }: IncomingMessage, reach: Reach): void {
  if (origin === undefined) return;
  const from = parse(origin);
  if (from?.origin === new URL(reach.url).origin || (from && isNamed(from.hostname, reach.hosts))) return;
  if (from && from.host === host?.toLowerCase() && isOwnHost(host, reach)) return;
  const message = `a page at ${quoted(origin)} may not use this API; if it is the Health page, name it in "url" or "hosts"`;
  throw new HttpError(403, 'foreign-origin', message);
}

export function unauthorized(message: string): never {
  throw new HttpError(401, 'unauthorized', message);
}

export function requireRole({ actor, roles }: Caller, role: Role): void {
  if (roles.includes(role)) return;
  throw new HttpError(403, 'forbidden', `this needs the role ${role}, and ${actor} has ${roles.join(', ')}`);
}

function authenticate(request: IncomingMessage, access: Authenticator): Caller {
  const token = /^Bearer +(\S+)$/i.exec(request.headers.authorization ?? '')?.[1];
  if (token === undefined) {
    unauthorized(`send "Authorization: Bearer" with a named token, or that of ${ADMIN} in the state folder`);
  }
  return access.identify(token) ?? unauthorized('the token is wrong, has expired or was revoked');
}

/** A proxy on this machine is a loopback peer too, but speaks for somebody else. */
function isLocalScrape({ headers, socket }: IncomingMessage, reach: Reach): boolean {
  const plain = ['authorization', ...PROXY_HEADERS].every((name) => headers[name] === undefined);
  return plain && isLoopback(socket.remoteAddress) && isOwnHost(headers.host, reach);
}

export interface Asked {
  readonly path: string;
  readonly route: Route | undefined;
  readonly listensOnLoopback: boolean;
}

/**
 * Says who is calling, or throws 401 or 403. Host is checked only where no token is: a rebound page has none, while a
 * sidecar has one and may know the daemon by any name.
 */
export function admit(
  request: IncomingMessage,
  access: Authenticator,
  { path, route, listensOnLoopback }: Asked,
): Caller {
  const reach = access.reach();
  checkOrigin(request, reach);
  if (path === METRICS_PATH && listensOnLoopback && isLocalScrape(request, reach)) return NOBODY;
  if (route ? route.role !== null : path.startsWith('/api/')) {
    const caller = authenticate(request, access);
    if (route?.role) requireRole(caller, route.role);
    return caller;
  }
  const { host = '' } = request.headers;
  if (PROBE_PATHS.includes(path) || isOwnHost(request.headers.host, reach)) return NOBODY;
  throw new HttpError(403, 'foreign-host', `this daemon is not known as ${quoted(host)}; name it in "url" or "hosts"`);
}
