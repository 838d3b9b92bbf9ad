import type { ServerResponse } from 'node:http';
import type { Dispatcher } from 'undici';
import { answerHeaders, type AnswerHeaders } from './headers.js';

const SMALL_BYTES = 64 * 1024;
/** How long a head waits for a body that it says is small. */
const SMALL_BODY_WAIT_MS = 1000;
/** A body of unknown length may be a stream, whose client wants each piece as it comes. */
const UNKNOWN_BODY_WAIT_MS = 20;
const NOTHING = Buffer.alloc(0);

/** An answer of the proxy's own. */
export function refuse(response: ServerResponse, status: number, why: string, retryAfterMs?: number): void {
  const body = `${why}\n`;
  const headers = ['content-type', 'text/plain', 'cache-control', 'no-store', 'content-length', String(body.length)];
  if (retryAfterMs !== undefined) headers.push('retry-after', String(Math.ceil(retryAfterMs / 1000)));
  response.writeHead(status, headers).end(body);
}

/** The answers under way whose end a client knows only by the end of the connection, as over HTTP/1.0. */
const unframed = new Set<ServerResponse>();

/** Only a broken connection tells the client that what it has is not the whole. */
export function cutShort(response: ServerResponse): void {
  if (unframed.has(response)) response.socket?.resetAndDestroy();
  response.destroy();
}

/** For when the proxy ends, since the kernel would close their connections in good order. */
export function cutUnframedAnswers(): void {
  for (const response of unframed) cutShort(response);
}

/**
 * The upstream's answer on its way to the client. A small one is kept back until it is whole, so that if the upstream
 * dies halfway the client has seen nothing and the request can still be replayed.
 */
export class Answer {
  private kept: Buffer[] | null = [];
  private keptBytes = 0;
  private readonly timer: NodeJS.Timeout;

  constructor(
    private readonly response: ServerResponse,
    private readonly source: Dispatcher.DispatchController,
    readonly status: number,
    private readonly headers: AnswerHeaders,
  ) {
    const small = Number(headers['content-length']) <= SMALL_BYTES;
    this.timer = setTimeout(() => this.stream(), small ? SMALL_BODY_WAIT_MS : UNKNOWN_BODY_WAIT_MS);
  }

  /** The upstream marks its end only by closing the connection. */
  get isUnframed(): boolean {
    return this.headers['content-length'] === undefined && this.headers['transfer-encoding'] === undefined;
  }

  write(chunk: Buffer): void {
    if (this.kept) {
      this.kept.push(chunk);
      this.keptBytes += chunk.length;
      if (this.keptBytes > SMALL_BYTES) this.stream();
    } else if (!this.response.write(chunk)) {
      this.source.pause();
    }
  }

  end(): void {
    this.response.end(this.kept ? this.begin(this.kept) : undefined);
  }

  discard(): void {
    clearTimeout(this.timer);
  }

  private stream(): void {
    this.response.on('drain', () => this.source.resume());
    this.write(this.begin(this.kept ?? []));
    if (this.response.chunkedEncoding || this.headers['content-length'] !== undefined) return;
    unframed.add(this.response);
    this.response.once('close', () => unframed.delete(this.response));
  }

  /** Writes the head, and gives what was kept of the body. */
  private begin(kept: readonly Buffer[]): Buffer {
    clearTimeout(this.timer);
    this.kept = null;
    try {
      this.response.writeHead(this.status, answerHeaders(this.headers));
    } catch {
      // Node.js will not write a head that the upstream's parser let through.
      this.response.destroy();
    }
    return kept.length > 1 ? Buffer.concat(kept) : (kept[0] ?? NOTHING);
  }
}
