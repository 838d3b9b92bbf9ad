import { readFile } from 'node:fs/promises';
import { isIP } from 'node:net';
import { unescape } from 'node:querystring';
import { credsAuthenticator, type ConnectionOptions, type TlsOptions } from 'nats';
import type { NatsSettings } from '../../contracts/settings.js';
import { unbracketed } from '../../sys/address.js';
import { codeOf, messageOf } from '../../text/errors.js';

const DEFAULT_PORT = '4222';

export type Access = Omit<NatsSettings, 'stream' | 'subject' | 'replicas'>;

/** A server as it may be shown: host and port, and never what came before an `@`. */
export function addressOf(server: string): string {
  const url = parseUrl(server);
  return url ? `${url.hostname}:${url.port || DEFAULT_PORT}` : 'an invalid address';
}

/** How to reach one server. Files are read on every call, so that renewed credentials need no restart. */
export async function optionsFor(server: string, access: Access): Promise<ConnectionOptions> {
  const url = parseUrl(server);
  if (!url) throw new Error('expected nats://HOST:PORT or tls://HOST:PORT');
  const secure = url.protocol === 'tls:' || access.tls !== undefined;
  return {
    servers: addressOf(server),
    ...(await credentials(url, access)),
    ...(secure ? { tls: await tlsOptions(url, access.tls ?? {}) } : {}),
  };
}

function parseUrl(server: string): URL | null {
  const text = server.includes('://') ? server.trim() : `nats://${server.trim()}`;
  if (!URL.canParse(text)) return null;
  const url = new URL(text);
  // An unescaped / ? or # in a password moves the credentials to where the host should be.
  const misread = `${url.pathname}${url.search}${url.hash}`.includes('@');
  return ['nats:', 'tls:'].includes(url.protocol) && url.hostname !== '' && !misread ? url : null;
}

/** The `nats` package ignores credentials in a URL, where a name alone is a token by convention. */
async function credentials(url: URL, { token, user, password, credsFile }: Access): Promise<ConnectionOptions> {
  if (credsFile !== undefined) return { authenticator: credsAuthenticator(await read('credentials', credsFile)) };
  if (token !== undefined) return { token };
  if (user !== undefined) return { user, pass: password };
  if (url.password !== '') return { user: unescape(url.username), pass: unescape(url.password) };
  return url.username === '' ? {} : { token: unescape(url.username) };
}

async function tlsOptions(url: URL, files: NonNullable<Access['tls']>): Promise<TlsOptions> {
  const host = unbracketed(url.hostname);
  // These reach tls.connect. Without them, a server given by its IP address is checked as "localhost".
  const options: TlsOptions & { host: string; servername: string } = { host, servername: isIP(host) ? '' : host };
  if (files.caFile !== undefined) options.ca = String(await read('CA', files.caFile));
  if (files.certFile !== undefined) options.cert = String(await read('certificate', files.certFile));
  if (files.keyFile !== undefined) options.key = String(await read('key', files.keyFile));
  return options;
}

async function read(kind: string, path: string): Promise<Buffer> {
  try {
    return await readFile(path);
  } catch (error) {
    // Somebody who mistakes the setting for the content has put a secret where the path belongs.
    const shown = path.includes('\n') ? '(the setting takes a path, not the content)' : path;
    throw new Error(`cannot read the ${kind} file ${shown}: ${codeOf(error) ?? messageOf(error)}`);
  }
}
