import { ServerResponse, type IncomingMessage, type Server } from 'node:http';
import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { answerHeaders, wireHead, type AnswerHeaders } from './headers.js';

const DEAD_PEER_CHECK_MS = 60_000;

function hangUp(this: Socket): void {
  this.destroy();
}

/** Node.js hands over a bare socket. Until the upstream agrees, the handshake is answered like any other request. */
export function handshakeResponse(request: IncomingMessage): ServerResponse {
  const { socket } = request;
  const response = new ServerResponse(request);
  response.shouldKeepAlive = false;
  response.assignSocket(socket);
  response.on('finish', () => socket.destroySoon());
  socket.on('drain', () => response.emit('drain')).on('end', hangUp);
  return response;
}

export function tunnel(client: Socket, upstream: Duplex, headers: AnswerHeaders): void {
  const agreed = ['connection', 'Upgrade', 'upgrade', 'websocket', ...answerHeaders(headers)];
  client.off('end', hangUp).setKeepAlive(true, DEAD_PEER_CHECK_MS);
  client.write(wireHead('HTTP/1.1 101 Switching Protocols', agreed));
  upstream.on('error', () => client.destroy()).on('close', () => client.destroySoon());
  client.on('close', () => upstream.end(() => upstream.destroy()));
  client.pipe(upstream).pipe(client);
}

/**
 * An upgrade to anything else, such as the h2c that some clients offer on every request, would carry requests that the
 * proxy cannot see. So the request goes back to the server without the offer, which also gets its body parsed.
 */
export function declineUpgrade(server: Server, request: IncomingMessage): void {
  const { method = '', url = '', httpVersion, rawHeaders, socket } = request;
  const headers = rawHeaders.filter((_, at) => rawHeaders[at - (at % 2)]?.toLowerCase() !== 'upgrade');
  socket.unshift(wireHead(`${method} ${url} HTTP/${httpVersion}`, headers));
  server.emit('connection', socket);
}
