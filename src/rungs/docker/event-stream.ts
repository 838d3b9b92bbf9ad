import type { Log } from '../../contracts/log.js';
import { onAbort, pause } from '../../sys/pause.js';
import { messageOf } from '../../text/errors.js';
import type { DockerEngine } from './engine.js';
import { openEvents, readEvents, type ContainerEvent } from './events.js';
import { isForbidden } from './failures.js';

const FIRST_RETRY_MS = 100;
const LAST_RETRY_MS = 2000;
const FORBIDDEN_RETRY_MS = 60_000;

export interface FeedListener {
  event(event: ContainerEvent): void;
  /** Events have begun or ceased to flow, so some may have been missed. */
  changed(): void;
  timeoutMs(): number;
}

/** Keeps one event stream open for as long as `signal` allows. */
export class EventStream {
  /** Null until the first try has ended. */
  #live: boolean | null = null;

  constructor(
    private readonly engine: DockerEngine,
    private readonly listener: FeedListener,
    private readonly log: Log,
    private readonly signal: AbortSignal,
  ) {
    void this.#run();
  }

  get live(): boolean {
    return this.#live === true;
  }

  async #run(): Promise<void> {
    const { signal } = this;
    let retryMs = FIRST_RETRY_MS;
    while (!signal.aborted) {
      const beganMs = performance.now();
      try {
        await this.#follow();
        if (performance.now() - beganMs > LAST_RETRY_MS) retryMs = FIRST_RETRY_MS;
        this.engine.disconnected();
        this.#become(false, 'the stream ended');
      } catch (error) {
        if (isForbidden(error)) retryMs = FORBIDDEN_RETRY_MS;
        this.#become(false, messageOf(error));
      }
      await pause(retryMs, signal);
      retryMs = Math.min(retryMs * 2, LAST_RETRY_MS);
    }
  }

  async #follow(): Promise<void> {
    const { signal } = this;
    const stream = await openEvents(this.engine, { timeoutMs: this.listener.timeoutMs(), signal });
    const reading = readEvents(stream, (event) => this.listener.event(event));
    const forget = onAbort([signal], () => stream.destroy());
    this.#become(true);
    await reading;
    forget();
  }

  #become(live: boolean, why?: string): void {
    if (this.#live === live || this.signal.aborted) return;
    this.#live = live;
    const { address } = this.engine;
    if (live) this.log.info({ address }, 'following Docker events');
    else this.log.warn({ address }, `no Docker events, so containers are polled: ${String(why)}`);
    this.listener.changed();
  }
}
