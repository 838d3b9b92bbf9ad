import type { IncomingMessage, ServerResponse } from 'node:http';
import { PassThrough, type Duplex, type Readable } from 'node:stream';
import type { Dispatcher } from 'undici';
import { codeOf } from '../../../text/errors.js';
import { Answer, cutShort, refuse } from './answer.js';
import type { AnswerHeaders } from './headers.js';
import { NO_ANSWER, type OutcomeLog } from './outcome-log.js';
import type { PayloadRoute } from './payload-route.js';
import { Spool } from './spool.js';
import type { Upstream, Waiter } from './upstream.js';
import { tunnel } from './websocket.js';

const SAFE_METHODS = new Set(['GET', 'HEAD', 'OPTIONS']);
/** A dying process closes its sockets one by one. Without a wait, a replay would be spent on the next of them. */
const REPLAY_WAITS_MS = [10, 25, 50, 250];
const RETRY_AFTER_MS = 5000;
/** The kernel resets a connection that is closed with a request still unread, and ends any other in good order. */
const UNREAD = new Set(['ECONNRESET', 'EPIPE']);

export interface Call {
  readonly method: string;
  readonly path: string;
  readonly headers: string[];
  readonly hasBody: boolean;
  readonly kind: 'plain' | 'expects-continue' | 'websocket';
  /** The whole body, where it has been read already. */
  readonly body?: Buffer;
}

type Controller = Dispatcher.DispatchController;

/** One request, from its arrival to its end: held, sent, perhaps replayed, and answered. */
export class Exchange implements Dispatcher.DispatchHandler, Waiter {
  waitingSinceMs: number | null = null;
  /** Set once the request is on a connection, from when the upstream may have acted on it. */
  private sent: Controller | null = null;
  private body: PassThrough | null = null;
  private spool: Spool | undefined;
  /** What feeds `body`. */
  private source: Readable | undefined;
  private answer: Answer | null = null;
  private sample: ((status: number) => void) | undefined;
  private replays = 0;
  /** The upstream has read this request and then hung up, so this may be what kills it. */
  private suspect = false;
  private over = false;

  constructor(
    private readonly parts: { readonly upstream: Upstream; readonly feed: OutcomeLog; readonly spoolFolder: string },
    private readonly request: IncomingMessage,
    private readonly response: ServerResponse,
    private readonly call: Call,
    private readonly sampled?: PayloadRoute,
  ) {
    response.on('close', () => this.clientLeft());
  }

  start(): void {
    if (this.over) return;
    if (this.parts.upstream.away) this.hold();
    else this.released();
  }

  released(): void {
    const { method, path, headers, hasBody, kind, body } = this.call;
    // undici destroys the body of a request that fails, so it gets a stand-in, which is fed only once it is sent.
    this.body = hasBody && !body ? new PassThrough().on('error', () => undefined) : null;
    const upgrade = kind === 'websocket' ? 'websocket' : null;
    this.parts.upstream.send({ method, path, headers, body: body ?? this.body, upgrade }, this);
  }

  turnedAway(): void {
    this.fail(503, 'The service is not available.', RETRY_AFTER_MS);
  }

  onRequestStart(controller: Controller): void {
    if (this.over) {
      controller.abort(new Error('the client left'));
      return;
    }
    this.sent = controller;
    if (!this.body) return;
    if (this.call.kind === 'expects-continue') this.response.writeContinue();
    this.source = this.spool?.replay().on('error', (error) => controller.abort(error)) ?? this.request;
    this.source.pipe(this.body);
    this.sample = this.sampled?.tap(this.source);
  }

  onRequestUpgrade(_: Controller, status: number, headers: AnswerHeaders, socket: Duplex): void {
    this.finish(status);
    tunnel(this.request.socket, socket, headers);
  }

  onResponseStart(controller: Controller, status: number, headers: AnswerHeaders): void {
    if (status < 200) return;
    this.answer = new Answer(this.response, controller, status, headers);
    // These have no body. undici takes a Content-Length on them, which is allowed, for a body that was cut short.
    if (status === 204 || status === 304) this.onResponseEnd();
  }

  onResponseData(_: Controller, chunk: Buffer): void {
    if (!this.over) this.answer?.write(chunk);
  }

  onResponseEnd(): void {
    if (this.over || !this.answer) return;
    if (this.parts.upstream.resetting && this.answer.isUnframed) {
      this.broke('ECONNRESET');
      return;
    }
    this.finish(this.answer.status);
    this.answer.end();
  }

  onResponseError(_: Controller, error: Error): void {
    if (!this.over) this.broke(codeOf(error) ?? '');
  }

  private hold(): void {
    if (this.call.hasBody && !this.call.body)
      this.spool ??= new Spool(this.request, this.parts.spoolFolder, () => this.turnedAway());
    this.parts.upstream.hold(this);
  }

  private broke(code: string): void {
    const { sent, answer } = this;
    answer?.discard();
    this.sent = this.answer = null;
    if (code === 'UND_ERR_INVALID_ARG') {
      this.finish(null);
      refuse(this.response, 400, 'The request cannot be passed on.');
    } else if (!sent) {
      this.hold();
    } else if (this.response.headersSent) {
      this.finish(NO_ANSWER);
      cutShort(this.response);
    } else if (code === 'UND_ERR_HEADERS_TIMEOUT') {
      this.fail(504, 'The service did not answer in time.');
    } else if (!this.replay(code, answer !== null)) {
      this.fail(502, 'The service gave no answer.');
    }
  }

  private replay(code: string, answerBegan: boolean): boolean {
    const { method, hasBody } = this.call;
    const waitMs = REPLAY_WAITS_MS[this.replays++];
    if (waitMs === undefined || hasBody || !SAFE_METHODS.has(method)) return false;
    if (answerBegan || !UNREAD.has(code)) {
      const hungUp = answerBegan || code === 'UND_ERR_SOCKET';
      if (!hungUp || this.suspect) return false;
      this.suspect = true;
    }
    setTimeout(() => this.start(), waitMs);
    return true;
  }

  private fail(status: number, why: string, retryAfterMs?: number): void {
    this.finish(NO_ANSWER);
    refuse(this.response, status, why, retryAfterMs);
  }

  private clientLeft(): void {
    if (this.over) return;
    this.finish(null);
    this.answer?.discard();
    this.sent?.abort(new Error('the client left'));
  }

  /** `outcome` is null where it says nothing about the upstream. */
  private finish(outcome: number | null): void {
    this.over = true;
    this.parts.upstream.forget(this);
    if (outcome !== null) {
      this.parts.feed.record(this.call.method, this.call.path, outcome);
      if (this.call.body) this.sampled?.sample([this.call.body], outcome);
      else this.sample?.(outcome);
    }
    if (this.body) this.source?.unpipe(this.body);
    this.spool?.discard();
    // A client that is still sending may not read its answer until the rest has been taken.
    if (this.call.hasBody) (this.source ?? this.request).resume();
  }
}
