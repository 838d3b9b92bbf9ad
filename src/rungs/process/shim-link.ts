import type { Socket } from 'node:net';
import { awakeTimeout } from '../../sys/awake-timeout.js';
import { ifPossible, Refused } from '../../text/errors.js';
import { onLines } from './shim/lines.js';
import type { Calls, Notice, Reply } from './shim/protocol.js';

const PING_EVERY_MS = 5000;
/** A shim that is frozen or stuck lets its children block, and to replace one costs only their exit status. */
const PING_TIMEOUT_MS = 10_000;
export const LINK_LOST = 'link-lost';

export type Input<Call extends keyof Calls> = Parameters<Calls[Call]>[0];
export type Output<Call extends keyof Calls> = Awaited<ReturnType<Calls[Call]>>;

/** The daemon's connection to one shim. */
export class ShimLink {
  /** Whether new children may go to it. */
  usable = false;
  #open = true;
  #lastId = 0;
  #ping: NodeJS.Timeout | undefined;
  /** Null unless a reply was just given. */
  #backlog: (() => void)[] | null = null;
  readonly #pending = new Map<number, (reply: Reply) => void>();

  constructor(
    readonly pid: number,
    private readonly socket: Socket,
    private readonly events: { onNotice(notice: Notice): void; onIdle(): void; onLost(): void },
  ) {
    onLines(socket, (line) => this.#inOrder(() => this.#take(JSON.parse(line) as Reply | Notice)));
    socket.on('error', () => undefined).on('close', () => this.#inOrder(() => this.#lost()));
    this.#keepPinging();
  }

  get isBusy(): boolean {
    return this.#pending.size > 0 || this.#backlog !== null;
  }

  /** The request is sent before this returns. It rejects with `Refused`. */
  call<Call extends keyof Calls>(call: Call, input: Input<Call>): Promise<Output<Call>> {
    const id = ++this.#lastId;
    return new Promise((resolve, reject) => {
      this.#pending.set(id, (reply) =>
        'reason' in reply ? reject(new Refused(reply.reason, reply.message)) : resolve(reply.output as Output<Call>),
      );
      if (this.#open) this.socket.write(`${JSON.stringify({ id, call, input })}\n`);
      else this.#failPending();
    });
  }

  /** Gives up on the shim if it takes too long over this. */
  async withinLimit<T>(answer: Promise<T>): Promise<T> {
    const timeout = awakeTimeout(PING_TIMEOUT_MS);
    timeout.signal.addEventListener('abort', () => this.kill());
    return answer.finally(() => timeout.cancel());
  }

  kill(): void {
    if (this.#open) ifPossible(() => process.kill(this.pid, 'SIGKILL'));
    this.socket.destroy();
  }

  /** Leaves the shim and its children alone. What was sent is still delivered. */
  close(): void {
    this.#open = false;
    clearTimeout(this.#ping);
    this.socket.end().unref();
    this.#failPending();
  }

  /** Whoever waited for a reply gets a turn of the event loop before the next message, which may be that child's exit. */
  #inOrder(handle: () => void): void {
    if (this.#backlog) this.#backlog.push(handle);
    else handle();
  }

  #take(message: Reply | Notice): void {
    if (!this.#open) return;
    if ('notice' in message) {
      this.events.onNotice(message);
      return;
    }
    this.#pending.get(message.id)?.(message);
    this.#pending.delete(message.id);
    const backlog: (() => void)[] = (this.#backlog = []);
    setImmediate(() => {
      this.#backlog = null;
      for (const handle of backlog) this.#inOrder(handle);
      if (this.#open && !this.isBusy) this.events.onIdle();
    });
  }

  #keepPinging(): void {
    const ping = (): void => {
      const answered = this.withinLimit(this.call('measure', { instances: [] }));
      answered.then(
        () => this.#keepPinging(),
        () => undefined,
      );
    };
    this.#ping = setTimeout(ping, PING_EVERY_MS).unref();
  }

  #lost(): void {
    if (!this.#open) return;
    this.events.onLost();
    this.close();
  }

  #failPending(): void {
    for (const [id, answer] of this.#pending) answer({ id, reason: LINK_LOST, message: 'its shim has ended' });
    this.#pending.clear();
  }
}
